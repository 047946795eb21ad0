#include "orchestrator.h"

namespace assent::sim {

Orchestrator::Orchestrator(Stage& stage, const std::string& application, int turns)
    : Player{stage, application, turns},
      coroutines_{stage.sim, application},
      sagas_{coroutines_.client(),
             [&stage](int odds) { return stage.are_faults_on && stage.one_in(odds); },
             stage.plant == Plant::unscoped_write ? Sagas::Mode::sabotaged : Sagas::Mode::sound} {
  coroutines_.spawn(sagas_.work(coroutines_.stop().get_token()));
  coroutines_.spawn(start_sagas());
}

Awaitable<> Orchestrator::start_sagas() {
  std::deque<check::Saga>& sagas = stage_.history.sagas;
  while (take_a_turn()) {
    check::Saga& saga = sagas.emplace_back(
        check::Saga{fmt::format("saga{}", sagas.size()), stage_.any_of(stage_.stores),
                    stage_.any_of(stage_.stores), fmt::format("door{}", stage_.below(stage_.keys)),
                    stage_.below(3), stage_.one_in(2)});
    // Sometimes again after it has started, which must do nothing.
    for (int tries = 0; tries < 3 && (!saga.has_started || stage_.one_in(3)); ++tries) {
      co_await coroutines_.sleep_for(stage_.sim.world().about(5 * think_time));
      co_await sagas_.start(saga);
    }
    if (saga.has_started) stage_.say("{} has started {}", application_, saga.id);
  }
}

void Orchestrator::audit() {
  constexpr int rounds = 100;
  for (int round = 0; round < rounds; ++round) {
    for (check::Saga& saga : stage_.history.sagas) {
      if (saga.trail) continue;
      coroutines_.await(sagas_.audit(saga, std::chrono::seconds{1}));
      if (saga.trail && saga.has_started) ++stage_.tally["instances that ended"];
      // A store may not have found the coordinator again yet.
      if (!saga.trail) stage_.sim.run_for(10 * think_time);
    }
  }
}

}  // namespace assent::sim
