// The shell's commands for orchestrations.

#include <assent/orchestration/state.h>

#include "interpreter.h"
#include "options.h"

namespace assent::cli {

Answer Interpreter::start(Arguments arguments) {
  const std::string state = arguments.size() > 2 ? arguments[2] : "{}";
  if (!orchestration::parse_state(state).is_object())
    refuse("a state is a JSON object, such as '{}'", R"({"amount": 30})");
  return in_transaction([&](Transaction& tx) -> Answer {
    return Started{orchestrations_.start(tx, arguments[0], arguments[1], state)};
  });
}

Answer Interpreter::await(Arguments arguments) {
  check_not_failed();
  const Duration wait = Options::after(2, "await", arguments, {"--wait"})
                            .duration("--wait")
                            .value_or(std::chrono::minutes{1});
  Instance instance = orchestrations_.await(arguments[0], arguments[1], wait);
  if (instance.status != InstanceStatus::running) return instance;
  raise(fail(ErrorKind::timeout, "the instance {} is still running after {}; is a worker? (--wait)",
             text::quoted(arguments[1]), text::duration(wait)));
}

Answer Interpreter::publish(Arguments arguments) {
  return perform([&](Transaction& tx) {
    orchestrations_.publish(tx, arguments[0], arguments[1], arguments[2], arguments[3]);
  });
}

}  // namespace assent::cli
