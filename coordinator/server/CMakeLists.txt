assent_library(server credentials.cpp node.cpp server.cpp)
target_link_libraries(assent_server PUBLIC Assent::keeper Assent::orchestration Assent::replica Assent::store)
