assent_library(local cluster.cpp etcd_cluster.cpp process.cpp proxy.cpp)
target_link_libraries(assent_local PUBLIC Assent::client)
