add_executable(assent
  database_flags.cpp demo.cpp health.cpp interpreter.cpp main.cpp output.cpp serve.cpp shell.cpp
  tx.cpp words.cpp)
target_compile_definitions(assent PRIVATE ASSENT_VERSION="${PROJECT_VERSION}")
target_link_libraries(assent PRIVATE
  Assent::local Assent::mariadb Assent::postgres Assent::server
  Boost::json CLI11::CLI11 PkgConfig::Libedit)
install(TARGETS assent)
