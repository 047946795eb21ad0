#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "stage.h"

namespace assent::sim {

/// Inflicts faults, at a rate and of kinds that the seed picks, and mends each after a while.
class Nemesis {
 public:
  /// `on_crash` is told of each party that has just died.
  Nemesis(Stage& stage, std::function<void(const std::string&)> on_crash);

  /// Runs the simulation for a moment, and perhaps inflicts a fault.
  void act();

  void mend_everything();

 private:
  using Fault = void (Nemesis::*)(const std::string& party);

  void run_for(Duration time);
  void later(Duration typical, std::function<void()> action);
  Duration any_span();
  void sabotage();

  void crash(const std::string& party);
  void crash_during_recovery(const std::string& party);
  void fail_a_sync(const std::string& party);
  void reset_connections(const std::string& party);
  void cut_one_way(const std::string& party);
  void isolate(const std::string& party);
  void delay_messages(const std::string& party);
  void slow_the_disk(const std::string& party);
  void pause(const std::string& party);
  void move_the_clocks(const std::string& party);

  void lose_a_disk(const std::string& party);
  void depose(const std::string& party);
  void cut_from_etcd(const std::string& party);
  void lose_the_quorum(const std::string& party);

  bool is_a_group() const { return sim_.nodes().size() > 1; }
  void kill(const std::string& party, Duration downtime);
  void note(std::string_view fault, const std::string& party);

  Stage& stage_;
  Simulation& sim_;
  std::function<void(const std::string&)> on_crash_;
  std::vector<std::string> parties_;
  std::vector<Fault> faults_;
  Duration interval_;
  bool has_lost_a_disk_ = false;
  std::multimap<Instant, std::function<void()>> agenda_;
};

}  // namespace assent::sim
