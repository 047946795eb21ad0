#include <algorithm>

#include <assent/commit/desk.h>
#include <assent/errors.h>

namespace assent::commit {

Desk::Desk(Coordinator& coordinator, const std::string& name, Keeper& keeper)
    : coordinator_{coordinator},
      entry_{
          *value_or_raise(coordinator.directory_.keep(name, keeper, coordinator.ledger_.epoch()))} {
  coordinator_.tell_all(&Protocol::on_attached, entry_);
}

void Desk::set_identity(std::int64_t identity, Task when_durable) {
  coordinator_.directory_.set_identity(entry_, identity);
  coordinator_.log_.force(std::move(when_durable));
}

void Desk::give_up_on(const TxId& tx) {
  if (coordinator_.find(tx) != nullptr || outcome_of(tx) != Outcome::pending) return;
  coordinator_.note_outcome(
      tx,
      {Outcome::aborted, fail(ErrorKind::unavailable,
                              "its owner fell silent with a branch prepared in \"{}\"", name())});
}

std::vector<std::pair<TxId, BranchId>> Desk::being_committed() const {
  std::vector<std::pair<TxId, BranchId>> branches;
  for (const auto& [id, tx] : coordinator_.transactions_) {
    if (tx->protocol.phase() != Phase::committing) continue;
    for (const Protocol::Party& party : tx->protocol.parties()) {
      if (party.who->keeper == &entry_ && tx->protocol.is_awaited(party))
        branches.emplace_back(id, party.branch);
    }
  }
  return branches;
}

void Desk::list_foreign(const std::map<TxId, Instant>& branches) {
  coordinator_.clear_foreign(name());
  for (const auto& [tx, since] : branches) coordinator_.note_foreign(name(), tx, since);
}

void Desk::on_finished(const TxId& tx, BranchId receipt, Outcome outcome) {
  const Outcome decided = outcome_of(tx);
  // Once a commit has been acknowledged, the evidence of it may have been erased.
  if (decided == Outcome::committed && !is_awaited(tx, receipt)) return;
  // So it may for one that went on after the backup that this log was restored from.
  const bool is_evident = decided == Outcome::aborted || coordinator_.ledger_.is_ours(tx);
  if (outcome != decided && is_evident) coordinator_.note_heuristic(tx, decided, name());
  if (decided == Outcome::committed)
    coordinator_.on_report(entry_,
                           {.tx = tx, .answer = rpc::Answer::committed, .receipt = receipt});
}

void Desk::on_settled(const TxId& tx, Outcome outcome) {
  if (outcome == Outcome::committed)
    return coordinator_.on_report(entry_, {tx, rpc::Answer::committed});
  coordinator_.on_report(
      entry_, {tx, rpc::Answer::no,
               fail(ErrorKind::unavailable, "its commit in \"{}\" was cut short", name())});
}

bool Desk::on_mark(const TxId& tx, BranchId receipt) {
  if (!coordinator_.ledger_.is_ours(tx) || coordinator_.find(tx) != nullptr) return false;
  const Ledger::Entry entry = coordinator_.ledger_.find(tx);
  if (entry == Ledger::Entry::committed || entry == Ledger::Entry::forgotten) return true;
  if (receipt == BranchId::none) {
    // A mark can be seen before it is durable, which the answer to an inquiry cannot.
    coordinator_.find_or_inquire(tx, std::vector{name()});
    return false;
  }
  if (outcome_of(tx) == Outcome::pending) return false;
  coordinator_.note_heuristic(tx, Outcome::aborted, name());
  return true;
}

bool Desk::is_awaited(const TxId& tx, BranchId receipt) {
  const auto* const open = coordinator_.find(tx);
  return open != nullptr &&
         std::ranges::any_of(open->protocol.parties(), [&](const Protocol::Party& party) {
           return party.who->name == name() && party.branch == receipt &&
                  open->protocol.is_awaited(party);
         });
}

}  // namespace assent::commit
