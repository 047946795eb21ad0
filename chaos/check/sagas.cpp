#include "sagas.h"

namespace assent::check {
namespace {

std::string right_trail(const Saga& saga) {
  std::string trail = "open0 ";
  for (int round = 1; round <= saga.rounds; ++round) trail += fmt::format("do{} ", round);
  trail += fmt::format("late{} ", saga.rounds);
  for (int round = saga.rounds; saga.fails && round > 0; --round)
    trail += fmt::format("undo{} ", round);
  return trail + (saga.fails ? "close0 " : "") + "/ echo heard ";
}

}  // namespace

void check_sagas(const History& history, std::vector<Violation>& found) {
  for (const Saga& saga : history.sagas) {
    if (!saga.trail) {
      found.push_back({Promise::liveness,
                       fmt::format("the instance {} has not ended: {}", saga.id, saga.last_seen)});
    } else if (*saga.trail != right_trail(saga) && (saga.has_started || *saga.trail != "/ ")) {
      const bool has_intruded = saga.trail->find("intruder") != std::string::npos;
      found.push_back({has_intruded ? Promise::exclusion : Promise::once,
                       fmt::format(R"(the instance {} left "{}", and not "{}")", saga.id,
                                   *saga.trail, right_trail(saga))});
    }
  }
}

}  // namespace assent::check
