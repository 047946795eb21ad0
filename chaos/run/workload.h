#pragma once

#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <assent/check/history.h>
#include <assent/client.h>

#include "scene.h"

namespace assent::chaos {

/// Work through the blocking API, from any number of threads, and its history.
class Workload {
 public:
  virtual ~Workload() = default;

  /// Says whether it committed.
  virtual bool run_scope(std::minstd_rand& random) = 0;

  /// Sometimes inflicts a fault on a process of its own, if it has any.
  virtual std::optional<Fault> inflict() { return std::nullopt; }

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
void run_saga_worker(const std::string& coordinator, const ClientOptions& options);

}  // namespace assent::chaos
