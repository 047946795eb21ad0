assent_library(lease leases.cpp renewal.cpp requests.cpp service.cpp table.cpp ties.cpp)
target_link_libraries(assent_lease PUBLIC Assent::client Assent::wal)
