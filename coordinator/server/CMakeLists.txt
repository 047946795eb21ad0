assent_library(server node.cpp server.cpp)
target_link_libraries(assent_server PUBLIC Assent::conversation Assent::keeper Assent::lease Assent::store)
