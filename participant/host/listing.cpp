// What a host shows an operator.

#include <assent/host/host.h>

namespace assent::host {
namespace {

/// Nothing, for a branch that holds no one up and needs nothing more.
std::optional<Phase> phase_of(const Branch& branch) {
  switch (branch.state) {
    case Branch::State::working:
      return Phase::open;
    case Branch::State::preparing:
      return Phase::voting;
    case Branch::State::prepared:
      return Phase::in_doubt;
    case Branch::State::deciding:
      return Phase::deciding;
    case Branch::State::committing:
      return Phase::committing;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::vector<TxId> Host::unfinished() const {
  std::vector<TxId> ids =
      matching([](const Branch& branch) { return phase_of(branch).has_value(); });
  for (const auto& [tx, forcing] : forced_) ids.push_back(tx);
  return ids;
}

std::optional<TxSummary> Host::summarize(const TxId& tx) {
  const auto age = [&](Instant since) {
    return std::chrono::floor<rpc::milliseconds>(loop_.now() - since);
  };
  if (const auto forced = forced_.find(tx); forced != forced_.end()) {
    const bool has_committed = forced->second.outcome == Outcome::committed;
    return TxSummary{tx,
                     has_committed ? Phase::forced_commit : Phase::forced_abort,
                     age(forced->second.since),
                     {name_}};
  }
  const Branch* const branch = find(tx);
  const std::optional<Phase> phase = branch == nullptr ? std::nullopt : phase_of(*branch);
  if (!phase) return std::nullopt;
  TxSummary summary{.tx = tx,
                    .phase = *phase,
                    .age = age(branch->opened),
                    .participants = {name_},
                    .trace = branch->trace};
  if (phase == Phase::in_doubt) summary.waiting_for = {"coordinator"};
  return summary;
}

std::vector<Wait> Host::waits() {
  std::vector<Wait> shown;
  const Ticket last = locks_.latest_wait().value_or(Ticket{});
  for (const LockWait& wait : locks_.waits(last, limits::reported_blockers))
    shown.push_back(rpc::describe(name_, wait));
  return shown;
}

}  // namespace assent::host
