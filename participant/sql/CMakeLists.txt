assent_library(sql
  activity_reporter.cpp database.cpp deputy.cpp driver.cpp keywords.cpp pool.cpp rows.cpp)
target_link_libraries(assent_sql PUBLIC Assent::client)
