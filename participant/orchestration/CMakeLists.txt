assent_library(orchestration
  actions.cpp definition.cpp events.cpp flow.cpp messages.cpp orchestrations.cpp outline.cpp
  record.cpp scopes.cpp service.cpp state.cpp turn.cpp worker.cpp)
target_link_libraries(assent_orchestration PUBLIC Assent::conversation Assent::lease Boost::json)
