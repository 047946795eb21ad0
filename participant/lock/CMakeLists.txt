assent_library(lock deadlocks.cpp escalation.cpp lock_manager.cpp range_index.cpp table.cpp)
target_link_libraries(assent_lock PUBLIC Assent::thrift PRIVATE absl::hash)
