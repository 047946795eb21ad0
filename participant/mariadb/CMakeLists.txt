assent_library(mariadb connection.cpp inspector.cpp link.cpp mariadb.cpp prepared.cpp url.cpp)
target_link_libraries(assent_mariadb PUBLIC Assent::sql PkgConfig::Libmariadb PRIVATE Boost::url)
