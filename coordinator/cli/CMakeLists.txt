add_executable(assent
  child.cpp data_commands.cpp database_flags.cpp demo.cpp dialog_commands.cpp health.cpp
  instance.cpp instance_commands.cpp instance_output.cpp
  interpreter.cpp lease.cpp lease_commands.cpp listings.cpp main.cpp options.cpp output.cpp queue.cpp
  serve.cpp shell.cpp tx.cpp words.cpp)
assent_unite(assent)
target_compile_definitions(assent PRIVATE ASSENT_VERSION="${PROJECT_VERSION}")
target_link_libraries(assent PRIVATE
  Assent::local Assent::mariadb Assent::postgres Assent::server
  Boost::json CLI11::CLI11 PkgConfig::Libedit)
if(NOT ASSENT_SANITIZE)
  # Under load, glibc's allocator takes a fifth of the server's time.
  pkg_check_modules(Jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(assent PRIVATE PkgConfig::Jemalloc)
endif()
install(TARGETS assent)
