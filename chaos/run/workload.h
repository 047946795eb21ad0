#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <assent/check/history.h>
#include <assent/client.h>

#include "banks.h"
#include "testbed.h"

namespace assent::chaos {

/// Hears of each commit, on any thread, with how long it took.
using OnCommit = std::function<void(Duration)>;

/// Work through the blocking API, from any number of threads or in processes of its own, and its
/// history.
class Workload {
 public:
  virtual ~Workload() = default;

  /// Says whether it committed.
  virtual bool run_scope(std::minstd_rand& /*random*/) { return false; }

  /// Sometimes inflicts a fault on a process of its own, if it has any.
  virtual std::optional<Fault> inflict() { return std::nullopt; }
  virtual void check_alive() {}
  virtual void stop() {}

  /// These two are for when every thread has stopped, and every fault.
  virtual check::History& history() = 0;
  virtual std::vector<check::Violation> judge() = 0;
};

/// `name` is "bank" or "append".
std::unique_ptr<Workload> make_store_workload(Client& client, const std::string& name);
std::unique_ptr<Workload> make_lease_workload(Client& client);
std::unique_ptr<Workload> make_conversation_workload(Client& client);

/// `flags` aim its workers, which are processes, at the coordinator.
std::unique_ptr<Workload> make_orchestration_workload(Client& client,
                                                      std::vector<std::string> flags);
std::unique_ptr<Workload> make_sql_workload(Client& client, std::vector<std::string> flags,
                                            Banks& banks, std::uint64_t seed, OnCommit on_commit);
void run_saga_worker(const std::string& coordinator, const ClientOptions& options);

}  // namespace assent::chaos
