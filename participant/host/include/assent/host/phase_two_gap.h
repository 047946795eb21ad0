#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <set>

#include <assent/host/host.h>

namespace assent::host {

/// A caller may hear "committed" just before a resource does. Locks hide that gap from a request
/// that waits for them. One that will not wait would find its own last transaction in the way, so
/// it is held here until the prepared holders of what it wants have finished, or for a moment at
/// most.
class PhaseTwoGap {
 public:
  static constexpr std::chrono::milliseconds longest{100};

  PhaseTwoGap(io::Loop& loop, Host& host) : loop_{loop}, host_{host} {}

  static bool is_impatient(const rpc::Work& work) {
    return work.lock_timeout && *work.lock_timeout < longest;
  }

  /// Yields `branch`, unless it has ended meanwhile.
  void wait_out(Branch& branch, const Lock& wanted, Callback<Branch*> done);

 private:
  struct Waiter {
    TxId tx;
    BranchId branch = BranchId::none;
    std::set<TxId> holders;
    Instant until;
    Callback<Branch*> done;
    std::optional<io::Timer> next_check;
  };

  void check(std::list<Waiter>::iterator waiter);

  io::Loop& loop_;
  Host& host_;
  std::list<Waiter> waiters_;
};

}  // namespace assent::host
