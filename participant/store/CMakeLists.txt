assent_library(store engine.cpp node.cpp operators.cpp service.cpp store.cpp store_server.cpp table.cpp)
target_link_libraries(assent_store PUBLIC Assent::client Assent::wal)
