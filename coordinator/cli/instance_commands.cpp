// The shell's commands for orchestrations.

#include <boost/json/parse.hpp>

#include "interpreter.h"
#include "options.h"

namespace assent::cli {

Answer Interpreter::start(Arguments arguments) {
  const std::string state = arguments.size() > 2 ? arguments[2] : "{}";
  boost::system::error_code malformed;
  if (!boost::json::parse(state, malformed).is_object())
    refuse("a state is a JSON object in single quotes, such as '{}'", R"({"amount": 30})");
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
  raise(fail(ErrorKind::timeout, "after {} (--wait), the instance {} is still {}",
             text::duration(wait), text::quoted(arguments[1]),
             instance.position.empty() ? "waiting for a worker; is one running?"
                                       : "at " + text::quoted(instance.position.back())));
}

Answer Interpreter::publish(Arguments arguments) {
  return perform([&](Transaction& tx) {
    orchestrations_.publish(tx, arguments[0], arguments[1], arguments[2], arguments[3]);
  });
}

}  // namespace assent::cli
