// The decision in the log, and what is presumed of a transaction that has none there.

#include <algorithm>

#include <assent/commit/coordinator.h>
#include <assent/logging.h>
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

}  // namespace

void Coordinator::force_decision(Transaction& tx) {
  Decision decision{.tx = tx.id, .trace = traceparent_of(tx.trace)};
  decision.participants.reserve(tx.protocol.parties().size());
  for (const Protocol::Party& party : tx.protocol.parties()) {
    if (party.standing != Standing::prepared) continue;
    decision.participants.push_back(party.who->name);
    if (party.who->is_database()) decision.receipts.push_back(party.branch);
  }
  tx.decision = log_.append(decision_topic, rpc::encode(decision));
  log_.force([this, &tx] {
    Effects effects;
    tx.protocol.on_decision_durable(effects);
    carry_out(tx, effects);
  });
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
                         rpc::EnlistmentRole::prepared, effects);
    }
    tx.protocol.resume(effects);
    carry_out(tx, effects);
  }
  if (!transactions_.empty())
    logging::info("recovered {} unfinished commits", transactions_.size());
}

/// A transaction of an earlier run.
Coordinator::Transaction& Coordinator::take_up(const TxId& id) {
  Transaction& tx = add(id, loop_.now());
  tx.deadline = tx.arrived + settings_.vote_timeout;
  tx.timer.at(tx.deadline);
  return tx;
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
