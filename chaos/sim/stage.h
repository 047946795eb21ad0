#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <assent/options.h>
#include <assent/sim/simulation.h>
#include <assent/sim/trial.h>

namespace assent::sim {

/// What a user's resource has on its disk.
struct RegisterDisk {
  std::map<TxId, check::Number> prepared;
  std::map<TxId, check::Number> committed;
};

/// What the pieces of one trial share.
struct Stage {
  /// The application that joins the others' transactions.
  static constexpr const char* service = "service";
  /// With an attempt's number after it, the key that counts how often that attempt took effect.
  static constexpr char counter_prefix = 'c';

  Simulation& sim;
  Plant plant = Plant::none;
  const std::function<void(const std::string&)>& trace;

  /// Those with processes of their own, and then all.
  std::vector<std::string> remote_stores;
  std::vector<std::string> stores;
  /// Each hosts a register of its own name.
  std::vector<std::string> applications;
  std::map<std::string, RegisterDisk> registers;
  ScopeOptions options;
  int keys = 0;
  /// One in this many of a register's calls fails, until the faults stop.
  int register_faults = 0;
  bool are_faults_on = true;

  check::History history;
  int scopes = 0;
  check::Tick ticks = 0;
  Tally tally;

  /// How far the coordinator's clock has jumped in all, which is time that has passed for its
  /// leases.
  Duration server_lead{};
  Instant server_time() const { return sim.world().now() + server_lead; }

  int below(int bound) {
    return static_cast<int>(sim.world().random() % static_cast<unsigned>(bound));
  }
  bool one_in(int odds) { return odds > 0 && below(odds) == 0; }

  template <class T>
  T any_of(const std::vector<T>& choices) {
    return choices[sim.world().random() % choices.size()];
  }

  template <class... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    if (!trace) return;
    const std::chrono::duration<double> elapsed = sim.world().now() - World::beginning;
    trace(fmt::format("{:11.6f}  {}", elapsed.count(),
                      fmt::format(format, std::forward<Args>(args)...)));
  }
};

}  // namespace assent::sim
