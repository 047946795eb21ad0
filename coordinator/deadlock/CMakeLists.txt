assent_library(deadlock detector.cpp graph.cpp)
target_link_libraries(assent_deadlock PUBLIC Assent::thrift)
