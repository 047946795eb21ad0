#pragma once

#include <atomic>
#include <cstdint>

#include <assent/resource.h>

namespace assent::bench {

/// Votes yes, and counts its commits.
class NoOp : public Resource {
 public:
  Vote prepare(TxId /*tx*/) override { return Vote::yes; }
  void commit(TxId /*tx*/) override { commits_.fetch_add(1, std::memory_order_relaxed); }
  void abort(TxId /*tx*/) override {}
  std::vector<TxId> recover() override { return {}; }

  std::int64_t commits() const { return commits_; }

 private:
  std::atomic<std::int64_t> commits_ = 0;
};

}  // namespace assent::bench
