add_executable(assent
  demo.cpp health.cpp interpreter.cpp main.cpp output.cpp serve.cpp shell.cpp tx_list.cpp words.cpp)
target_compile_definitions(assent PRIVATE ASSENT_VERSION="${PROJECT_VERSION}")
target_link_libraries(assent PRIVATE
  Assent::local Assent::server Boost::json CLI11::CLI11 PkgConfig::Libedit)
install(TARGETS assent)
