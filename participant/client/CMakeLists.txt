assent_library(client
  admin.cpp aftermath.cpp agent.cpp attempt_commit.cpp attempt_work.cpp awaiting.cpp
  client.cpp locator.cpp nesting.cpp opening.cpp postponed.cpp refusals.cpp
  retry.cpp scope.cpp together.cpp token.cpp transaction.cpp)
target_link_libraries(assent_client PUBLIC Assent::host absl::inlined_vector)
