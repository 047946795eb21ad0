assent_library(local_databases database_server.cpp)
target_link_libraries(assent_local_databases PUBLIC Assent::local Assent::mariadb Assent::postgres)
