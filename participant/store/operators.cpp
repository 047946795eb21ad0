// What a store with a port of its own tells operators, and does for them, with no coordinator.

#include <algorithm>

#include <assent/store/node.h>

namespace assent::store {

void Node::serve_operators() {
  server_->on<rpc::AskStatus>(
      [this](SessionId, rpc::AskStatus, Callback<Status> done) { done(status()); });
  server_->on<rpc::ListTransactions>(
      [this](SessionId, const rpc::ListTransactions& call, Callback<std::vector<TxSummary>> done) {
        std::multimap<TxId, Wait> waits;
        for (Wait& wait : host().waits()) waits.emplace(TxId{wait.tx}, std::move(wait));
        done(rpc::page_of(host().unfinished(), call.after, [&](const TxId& tx) {
          TxSummary summary = host().summarize(tx).value();
          for (auto [wait, end] = waits.equal_range(tx); wait != end; ++wait)
            summary.waits.push_back(wait->second);
          return summary;
        }));
      });
  server_->on<rpc::ShowTransaction>(
      [this](SessionId, const rpc::ShowTransaction& call, Callback<TxDetail> done) {
        TxDetail detail{.cause = "only the coordinator can say",
                        .unfinished = host().summarize(call.tx)};
        rpc::add_waits(detail, call.tx, host().waits());
        done(std::move(detail));
      });
  server_->on<rpc::Identify>(
      [this](SessionId, const rpc::Identify& call, Callback<Credential> done) {
        if (server_->secret().is_proved_by(call.shown)) return done(rpc::servers_own_credential());
        identify(call.shown, LogId{}, std::move(done));
      });
  server_->on<rpc::Resolve>([this](SessionId, const rpc::Resolve& call, Callback<> done) {
    host().force({call.tx, call.outcome}, std::move(done));
  });
  server_->on<rpc::Forget>([this](SessionId, const rpc::Forget& call, Callback<> done) {
    host().forget_forced(call.tx, std::move(done));
  });
}

Status Node::status() {
  Status status = basic_status(*server_);
  status.is_ready = status.is_ready && site_.is_attached();
  status.totals = host().totals();
  for (const TxId& tx : host().unfinished()) {
    const TxSummary summary = host().summarize(tx).value();
    if (summary.phase >= Phase::forced_commit) {
      ++status.heuristic;
      continue;
    }
    ++status.unfinished;
    if (summary.phase == Phase::in_doubt && !site_.is_attached_to(tx.log)) ++status.in_doubt;
    status.oldest = std::max(status.oldest, summary.age);
  }
  status.participants = {
      {host().name(), ParticipantKind::store, site_.is_attached(), to_string(address())}};
  status.waits = host().waits();
  status.waits.resize(std::min(status.waits.size(), rpc::most_waits_shown));
  return status;
}

}  // namespace assent::store
