#pragma once

#include <assent/sim/coroutines.h>
#include <assent/sim/sagas.h>

#include "player.h"

namespace assent::sim {

/// Starts sagas, and is a worker for everyone's. An application has only one.
class Orchestrator final : public Player {
 public:
  Orchestrator(Stage& stage, const std::string& application, int turns);

  /// After the faults. It runs the simulation until every saga has ended, or has had ample time.
  void audit();

  void stop() override { coroutines_.stop().request_stop(); }

 private:
  Awaitable<> start_sagas();

  Coroutines coroutines_;
  Sagas sagas_;
};

}  // namespace assent::sim
