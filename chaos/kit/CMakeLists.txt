assent_library(kit faults.cpp resource_check.cpp scripts.cpp)
target_link_libraries(assent_kit PUBLIC Assent::client PRIVATE Assent::local)
