#pragma once

#include <memory>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include "run.h"
#include "workload.h"

namespace assent::chaos {

/// Real processes with work going on among them, from when it is made.
class Scene {
 public:
  Scene(const RunOptions& options, OnCommit on_commit);

  /// Inflicts one fault, and returns when it has been mended. These two throw if a process will not
  /// start, or has died of anything else.
  Fault inflict();
  void check_alive();

  void stop_work();

  /// These two are for once the work has stopped. The history is the last workload's.
  check::History& history() { return workloads_.back()->history(); }
  std::vector<check::Violation> judge();

 private:
  std::unique_ptr<Workload> make_workload(const std::string& name);
  void work(Workload& workload, std::uint64_t seed, const std::stop_token& stop);

  OnCommit on_commit_;
  std::mt19937_64 random_;
  Banks banks_;
  std::unique_ptr<Testbed> testbed_;
  std::optional<Client> client_;
  std::vector<std::unique_ptr<Workload>> workloads_;
  std::vector<std::jthread> threads_;
};

}  // namespace assent::chaos
