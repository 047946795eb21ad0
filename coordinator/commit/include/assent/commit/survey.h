#pragma once

#include <map>
#include <optional>
#include <vector>

#include <assent/commit/coordinator.h>

namespace assent::commit {

/// What operators are shown of a coordinator. It changes nothing, and is good for one turn of the
/// loop.
class Survey {
 public:
  /// Also takes in transactions that are only working: these, and those in a reported wait.
  Survey(Coordinator& coordinator, const std::vector<TxSummary>& working);

  std::vector<TxSummary> list(const rpc::ListTransactions& call) const;
  TxDetail show(const TxId& id) const;
  void add_to(Status& status) const;

 private:
  void note_working(const TxSummary& seen);
  std::optional<TxSummary> summarize(const TxId& id) const;
  TxSummary summarize(const Coordinator::Transaction& tx) const;
  rpc::milliseconds age_of(Instant since) const;

  Coordinator& coordinator_;
  Instant now_;
  std::map<TxId, TxSummary> working_;
  std::vector<Wait> waits_;
  /// Where each transaction's are in `waits_`.
  std::multimap<TxId, std::size_t> places_;
};

}  // namespace assent::commit
