// The life of a transaction at the coordinator.

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include <assent/commit/coordinator.h>
#include <assent/tables.h>
#include <assent/text.h>

namespace assent::commit {
namespace {

/// Such as `"east", "west"`.
std::string awaited_names(const Protocol& protocol) {
  std::vector<std::string> names;
  for (const Protocol::Party& party : protocol.parties()) {
    if (protocol.is_awaited(party)) names.push_back(text::quoted(party.who->name));
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

Coordinator::Transaction::Transaction(Coordinator& coordinator, const TxId& id, Instant now)
    : id{id},
      arrived{now},
      timer{coordinator.loop_, [this, &coordinator] { coordinator.on_timer(*this); }} {}

Coordinator::Coordinator(io::Loop& loop, wal::Log& log, const Settings& settings)
    : loop_{loop},
      log_{log},
      settings_{settings},
      ledger_{loop, log, settings.outcome_retention},
      heuristics_{loop, log},
      directory_{loop, log, [this](Directory::Entry& entry) { on_absent(entry); }} {
  recover();
}

void Coordinator::stop_admitting() {
  is_admitting_ = false;
  while (!shared_.empty()) abort(*find(*shared_.begin()), check_room().failure());
}

bool Coordinator::is_drained() const {
  return std::ranges::all_of(transactions_, [](const auto& entry) {
    const Protocol& protocol = entry.second->protocol;
    return protocol.phase() != Phase::deciding &&
           std::ranges::none_of(protocol.parties(), [&](const Protocol::Party& party) {
             return protocol.is_awaited(party) &&
                    party.who->presence == Participant::Presence::attached;
           });
  });
}

Coordinator::Transaction* Coordinator::find(const TxId& id) {
  const auto found = transactions_.find(id);
  return found == transactions_.end() ? nullptr : found->second.get();
}

Coordinator::Transaction& Coordinator::add(const TxId& id, Instant now) {
  shrink_if_sparse(transactions_);
  return *(transactions_[id] = std::make_unique<Transaction>(*this, id, now));
}

std::vector<TxId> Coordinator::ids_in_progress() const {
  return transactions_ | std::views::keys | std::ranges::to<std::vector>();
}

/// Follows every step of the protocol. It may destroy `tx`.
void Coordinator::carry_out(Transaction& tx, const Effects& effects) {
  for (const Effects::Message& message : effects.messages) {
    directory_.send(*message.to, {message.action, tx.id, message.branch});
  }
  if (effects.force_decision) force_decision(tx);
  if (effects.settled) note_outcome(tx.id, tx.protocol.verdict(), tx.trace);

  if (tx.owner && tx.protocol.may_answer(Protocol::Caller::owner)) {
    if (tx.protocol.verdict().outcome == Outcome::committed) tally_.on_answer(tx.requested);
    std::exchange(tx.owner, nullptr)(verdict_of(tx));
  }
  if (!tx.callers.empty() && tx.protocol.may_answer(Protocol::Caller::other)) {
    const rpc::Verdict verdict = verdict_of(tx);
    for (auto& caller : tx.callers) caller(verdict);
    tx.callers.clear();
  }
  if (tx.protocol.is_over()) {
    // Not forced: if the decision comes back, the participants acknowledge it again.
    if (tx.decision) log_.release(*tx.decision);
    shared_.erase(tx.id);
    transactions_.erase(TxId{tx.id});
  }
}

void Coordinator::note_outcome(const TxId& id, const rpc::Verdict& verdict,
                               const std::optional<Trace>& trace) {
  ledger_.record(id, verdict.outcome);
  if (verdict.cause) aborts_.add(id, *verdict.cause);
  tally_.on_outcome(id, verdict, trace);
}

void Coordinator::note_heuristic(const TxId& id, Outcome decided, const std::string& resource) {
  const Transaction* const tx = find(id);
  heuristics_.note(id, decided, resource, tx == nullptr ? std::nullopt : tx->trace);
}

void Coordinator::abort(Transaction& tx, Failure cause) {
  Effects effects;
  tx.protocol.abort(std::move(cause), effects);
  carry_out(tx, effects);
}

void Coordinator::on_timer(Transaction& tx) {
  const Phase phase = tx.protocol.phase();
  const bool is_late = loop_.now() >= tx.deadline;
  if (phase == Phase::open) return abort(tx, {ErrorKind::timeout, "it ran past its timeout"});
  if (phase == Phase::voting) {
    const std::string names = awaited_names(tx.protocol);
    return abort(tx, is_late ? fail(ErrorKind::timeout,
                                    "it ran past its timeout, waiting for {} to vote", names)
                             : fail(ErrorKind::aborted,
                                    "{} did not vote within {}; is it running? (--vote-timeout)",
                                    names, text::duration(settings_.vote_timeout)));
  }
  // It can no longer abort. Callers wait for a slow participant until both timeouts have passed.
  const Instant patience = std::max(tx.deadline, tx.arrived + settings_.vote_timeout);
  if (loop_.now() < patience) return tx.timer.at(patience);
  tx.protocol.on_patience_spent();
  carry_out(tx, {});
}

rpc::Verdict Coordinator::verdict_of(const Transaction& tx) const {
  if (const auto damage = heuristics_.verdict_of(tx.id)) return *damage;
  if (tx.protocol.verdict().outcome != Outcome::pending) return tx.protocol.verdict();
  if (tx.protocol.phase() != Phase::delegated) {
    return {Outcome::pending, Failure{ErrorKind::unavailable, "it is still in progress"}};
  }
  return {Outcome::pending,
          fail(ErrorKind::unavailable, "its one writer, {}, has not said whether it committed",
               awaited_names(tx.protocol))};
}

}  // namespace assent::commit
