#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <random>
#include <vector>

#include <assent/check/history.h>
#include <assent/store.h>

namespace assent::chaos {

/// Random atomic scopes through the blocking API, from any number of threads, and their history.
class Workload {
 public:
  enum class Kind : std::uint8_t {
    /// Transfers, each of which leaves a receipt in both stores; and audits of the total.
    bank,
    append,
  };

  Workload(Client& client, Kind kind) : client_{client}, kind_{kind} {}

  /// Says whether it committed.
  bool run_scope(std::minstd_rand& random);

  check::History& history() { return history_; }

  /// Once every thread has stopped, and every fault.
  std::vector<check::Violation> judge();

 private:
  struct Run {
    Transaction& tx;
    check::Attempt& record;
    check::Number number;
    /// The same for each run of a scope.
    std::minstd_rand random;
  };

  void transfer_or_audit(Run& run);
  void read_and_append(Run& run);
  std::int64_t total(Transaction& tx) const;
  void read_final_state();
  void check_nothing_is_locked();

  Client& client_;
  Kind kind_;
  std::vector<Store> stores_{{client_, "east"}, {client_, "west"}, {client_, "main"}};
  std::atomic<int> scopes_ = 0;
  std::atomic<check::Tick> ticks_ = 0;

  std::mutex mutex_;
  check::History history_;
  std::vector<check::Violation> violations_;
};

}  // namespace assent::chaos
