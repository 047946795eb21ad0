add_executable(assent
  child.cpp database_flags.cpp demo.cpp health.cpp interpreter.cpp lease.cpp main.cpp options.cpp
  output.cpp serve.cpp shell.cpp tx.cpp words.cpp)
target_compile_definitions(assent PRIVATE ASSENT_VERSION="${PROJECT_VERSION}")
target_link_libraries(assent PRIVATE
  Assent::local Assent::mariadb Assent::postgres Assent::server
  Boost::json CLI11::CLI11 PkgConfig::Libedit)
install(TARGETS assent)
