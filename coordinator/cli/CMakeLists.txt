pkg_check_modules(Libedit REQUIRED IMPORTED_TARGET libedit)
find_package(tomlplusplus REQUIRED)

add_executable(assent
  backup.cpp certs.cpp child.cpp config.cpp credential.cpp data_commands.cpp database_flags.cpp
  demo.cpp details.cpp dialog_commands.cpp instance.cpp instance_commands.cpp interpreter.cpp
  lease.cpp lease_commands.cpp listings.cpp main.cpp options.cpp output.cpp participant_flag.cpp
  program.cpp queue.cpp serve.cpp shell.cpp tx.cpp words.cpp)
target_link_libraries(assent PRIVATE
  assent_console Assent::local Assent::mariadb Assent::postgres Assent::server
  CLI11::CLI11 OpenSSL::Crypto PkgConfig::Libedit tomlplusplus::tomlplusplus)
if(NOT ASSENT_SANITIZE)
  # Under load, glibc's allocator takes a fifth of the server's time.
  pkg_check_modules(Jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(assent PRIVATE PkgConfig::Jemalloc)
endif()
install(TARGETS assent)
