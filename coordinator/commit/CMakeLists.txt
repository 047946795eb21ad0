assent_library(commit
  clients.cpp coordinator.cpp decisions.cpp desk.cpp directory.cpp heuristics.cpp ledger.cpp
  mailbox.cpp operators.cpp participants.cpp protocol.cpp survey.cpp tally.cpp)
target_link_libraries(assent_commit PUBLIC Assent::deadlock Assent::wal absl::inlined_vector)
