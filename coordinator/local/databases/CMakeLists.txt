# For the project's own programs, and not installed.
add_library(assent_local_databases STATIC database_server.cpp)
add_library(Assent::local_databases ALIAS assent_local_databases)
target_include_directories(assent_local_databases PUBLIC include)
target_link_libraries(assent_local_databases PUBLIC Assent::local Assent::mariadb Assent::postgres)
