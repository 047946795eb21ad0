#pragma once

#include <assent/sim/correspondence.h>

#include "player.h"

namespace assent::sim {

/// Sends and receives at random, and sometimes aborts.
class Correspondent final : public Player {
 public:
  Correspondent(Stage& stage, const std::string& application, int turns);

  /// Before the faults, and after them. They act through `application`, and run the simulation.
  static void make_queues(Stage& stage, const std::string& application);
  static void drain(Stage& stage, const std::string& application);

 private:
  void begin_turn();

  std::shared_ptr<client::Attempt> attempt_;
};

}  // namespace assent::sim
