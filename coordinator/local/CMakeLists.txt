assent_library(local cluster.cpp process.cpp)
target_link_libraries(assent_local PUBLIC Assent::client)
