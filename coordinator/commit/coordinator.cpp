// The life of a transaction at the coordinator.

#include <algorithm>

#include <assent/commit/coordinator.h>
#include <assent/logging.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

namespace assent::commit {
namespace {

constexpr std::string_view decision_topic = "d";

/// In the log from the decision to commit until the last participant has acknowledged it.
struct Decision {
  TxId tx;
  std::vector<std::string> participants;
  /// One for each participant that is a database, in order.
  std::vector<BranchId> receipts;
  std::optional<std::string> trace;
};
BOOST_DESCRIBE_STRUCT(Decision, (), (tx, participants, receipts, trace))

/// Such as `"east", "west"`.
std::string awaited_names(const Protocol& protocol) {
  std::string names;
  for (const Protocol::Party& party : protocol.parties()) {
    if (protocol.is_awaited(party))
      names += (names.empty() ? "" : ", ") + text::quoted(party.who->name);
  }
  return names;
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

void Coordinator::recover() {
  for (const wal::Record& record : log_.take_recovered(decision_topic)) {
    const auto decision = wal::read_stored<Decision>(record.body);
    Transaction& tx = take_up(decision.tx);
    tx.decision = record.id;
    tx.trace = trace_in(decision.trace);
    Effects effects;
    auto receipt = decision.receipts.begin();
    for (const std::string& name : decision.participants) {
      const Result<Directory::Entry*> entry = directory_.find(name);
      wal::check_stored(entry && (!(*entry)->is_keeper || receipt != decision.receipts.end()),
                        "a decision names a resource that never attached");
      tx.protocol.enlist(**entry, (*entry)->is_keeper ? *receipt++ : BranchId::none,
                         rpc::Role::prepared, effects);
    }
    tx.protocol.resume(effects);
    carry_out(tx, effects);
  }
  if (!transactions_.empty())
    logging::info("recovered {} unfinished commits", transactions_.size());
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
  return *(transactions_[id] = std::make_unique<Transaction>(*this, id, now));
}

/// A transaction of an earlier run.
Coordinator::Transaction& Coordinator::take_up(const TxId& id) {
  Transaction& tx = add(id, loop_.now());
  tx.deadline = tx.arrived + settings_.vote_timeout;
  tx.timer.at(tx.deadline);
  return tx;
}

std::vector<TxId> Coordinator::ids_in_progress() const {
  std::vector<TxId> ids;
  ids.reserve(transactions_.size());
  for (const auto& [id, tx] : transactions_) ids.push_back(id);
  return ids;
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

void Coordinator::force_decision(Transaction& tx) {
  Decision decision{.tx = tx.id, .trace = traceparent_of(tx.trace)};
  decision.participants.reserve(tx.protocol.parties().size());
  for (const Protocol::Party& party : tx.protocol.parties()) {
    if (party.standing != Standing::prepared) continue;
    decision.participants.push_back(party.who->name);
    if (party.who->is_keeper || party.who->keeper != nullptr)
      decision.receipts.push_back(party.branch);
  }
  tx.decision = log_.append(decision_topic, rpc::encode(decision));
  log_.force([this, &tx] {
    Effects effects;
    tx.protocol.on_decision_durable(effects);
    carry_out(tx, effects);
  });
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

rpc::Verdict Coordinator::verdict_of(const TxId& id,
                                     const std::optional<std::vector<std::string>>& writers) {
  if (const Transaction* const tx = find(id)) return verdict_of(*tx);
  if (const auto damage = heuristics_.verdict_of(id)) return *damage;
  const auto verdict = [](Outcome outcome, ErrorKind kind, std::string why) {
    return rpc::Verdict{outcome, Failure{kind, std::move(why)}};
  };
  switch (ledger_.find(id)) {
    case Ledger::Entry::committed:
      return {Outcome::committed};
    case Ledger::Entry::aborted:
      if (const Failure* const cause = aborts_.find(id)) return {Outcome::aborted, *cause};
      return verdict(Outcome::aborted, ErrorKind::aborted, "it has been aborted");
    case Ledger::Entry::forgotten:
      return verdict(Outcome::unknown, ErrorKind::unknown_outcome,
                     "its id is not from this coordinator's log, or is newer than the backup that "
                     "the log was restored from, or its outcome has expired");
    case Ledger::Entry::blank:
      break;
  }
  if (ledger_.has_owner(id)) {
    return verdict(Outcome::pending, ErrorKind::unavailable, "its owner has not asked to commit");
  }
  const Directory::Entry* const unheard =
      id.epoch < ledger_.epoch() ? directory_.unsettled_in(id.epoch, writers) : nullptr;
  if (unheard != nullptr) {
    return verdict(Outcome::pending, ErrorKind::unavailable,
                   fmt::format("\"{}\" may have committed it alone, and has not attached since the "
                               "coordinator restarted",
                               unheard->name));
  }
  if (!keepers_to_ask(id, writers).empty())
    return verdict(Outcome::pending, ErrorKind::unavailable, "the coordinator has restarted");
  return verdict(Outcome::aborted, ErrorKind::unavailable,
                 "its owner's connection to the coordinator closed");
}

/// How a prepared branch must end: pending while that is open, and unknown if another log, or a
/// later run of this one, may have decided to commit.
///
/// A transaction with a prepared branch was never delegated, and its decision stays in the log
/// until that branch has committed. So whatever the ledger has lost or forgotten, abort can be
/// presumed.
Outcome Coordinator::ruling_on(const TxId& id) {
  if (const Transaction* const tx = find(id)) {
    const bool is_inquiry = tx->protocol.phase() == Phase::delegated;
    return is_inquiry ? Outcome::aborted : tx->protocol.verdict().outcome;
  }
  if (const std::optional<Outcome> given = resolutions_.find(id)) return *given;
  const Ledger::Entry entry = ledger_.find(id);
  if (entry == Ledger::Entry::committed) return Outcome::committed;
  if (entry == Ledger::Entry::aborted) return Outcome::aborted;
  if (!ledger_.is_ours(id)) return Outcome::unknown;
  return entry == Ledger::Entry::blank && ledger_.has_owner(id) ? Outcome::pending
                                                                : Outcome::aborted;
}

/// The databases in which a transaction of an earlier run may have committed alone, unknown to the
/// ledger. Stores tell of such commits unasked, and must be heard first.
std::vector<Participant*> Coordinator::keepers_to_ask(
    const TxId& id, const std::optional<std::vector<std::string>>& writers) {
  if (id.epoch >= ledger_.epoch() || ledger_.find(id) != Ledger::Entry::blank ||
      directory_.unsettled_in(id.epoch, writers) != nullptr) {
    return {};
  }
  return directory_.kept_in(id.epoch, writers);
}

Coordinator::Transaction* Coordinator::find_or_inquire(
    const TxId& id, const std::optional<std::vector<std::string>>& writers) {
  if (Transaction* const tx = find(id)) return tx;
  const std::vector<Participant*> keepers = keepers_to_ask(id, writers);
  const auto is_there = [](const Participant* who) {
    return who->presence == Participant::Presence::attached;
  };
  if (keepers.empty() || !std::ranges::all_of(keepers, is_there) || !check_room()) return nullptr;

  Transaction& tx = take_up(id);
  Effects effects;
  tx.protocol.inquire(keepers, effects);
  carry_out(tx, effects);
  return &tx;
}

}  // namespace assent::commit
