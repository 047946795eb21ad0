assent_library(postgres connection.cpp gates.cpp inspector.cpp lender.cpp link.cpp notifications.cpp pipeline.cpp postgres.cpp)
target_link_libraries(assent_postgres PUBLIC Assent::sql PkgConfig::Libpq)
