#include <array>

#include <assent/locks.h>
#include <assent/text.h>

namespace assent {

std::string to_string(const Lock& lock) {
  constexpr std::array modes{"a shared", "an update", "an exclusive"};
  const char* const mode = modes.at(static_cast<std::size_t>(lock.mode));
  if (!lock.stop) return fmt::format("{} lock on {}", mode, text::quoted(lock.key));
  return fmt::format("{} lock from {} to {}", mode, text::quoted(lock.key),
                     lock.stop->empty() ? "the end" : text::quoted(*lock.stop));
}

Failure deadlock_failure(const std::vector<Standoff>& cycle) {
  Failure failure{ErrorKind::deadlock, "it is the youngest in a deadlock"};
  for (const Standoff& step : cycle) {
    failure.message += fmt::format("; {} waits at {} for {}, blocked by {}", step.waiter,
                                   text::quoted(step.place), to_string(step.lock), step.holder);
  }
  return failure;
}

}  // namespace assent
