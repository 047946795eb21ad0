assent_library(conversation
  alarms.cpp amendments.cpp broker.cpp conversations.cpp drafts.cpp groups.cpp held_back.cpp
  operations.cpp parking.cpp receivers.cpp service.cpp shelf.cpp worker.cpp)
target_link_libraries(assent_conversation PUBLIC Assent::client Assent::wal PRIVATE absl::node_hash_map)
