#pragma once

#include <map>
#include <string>
#include <vector>

#include <assent/commit/coordinator.h>

namespace assent::commit {

/// What one database's keeper may ask of the coordinator, and tell it.
class Desk {
 public:
  /// Throws `Error` if the name is taken. The keeper is given the commands that are waiting for it.
  Desk(Coordinator& coordinator, const std::string& name, Keeper& keeper);

  const std::string& name() const { return entry_.name; }
  LogId log() const { return coordinator_.log_.identity(); }

  /// Of the database that had the name last, or zero.
  std::int64_t identity() const { return entry_.stored.identity; }
  void set_identity(std::int64_t identity, Task when_durable);

  /// How a prepared branch must end: pending while that is open, and unknown if it is another
  /// log's.
  Outcome outcome_of(const TxId& tx) { return coordinator_.ruling_on(tx); }

  /// For a transaction whose owner prepared it and has fallen silent. It does nothing once the
  /// owner has asked to commit.
  void give_up_on(const TxId& tx);

  /// The receipts of the branches that deputies have been told to commit, and have not answered
  /// for.
  std::vector<std::pair<TxId, BranchId>> being_committed() const;

  /// Replaces the list of other logs' branches that seem stuck, and since when.
  void list_foreign(const std::map<TxId, Instant>& branches);

  /// Says how a branch really ended, after a command or unasked.
  void on_finished(const TxId& tx, BranchId receipt, Outcome outcome);

  /// Answers COMMIT_ONE_PHASE.
  void on_settled(const TxId& tx, Outcome outcome);

  /// Takes in the mark that a branch left by committing: with no receipt, in one phase. Returns
  /// whether the mark may be erased, once all that the log has now is durable.
  bool on_mark(const TxId& tx, BranchId receipt);
  void force(Task task) { coordinator_.log_.force(std::move(task)); }
  void when_durable(Task task) { coordinator_.log_.when_durable(std::move(task)); }

  rpc::Rulings rule_on(std::vector<LockWait> waits) {
    return coordinator_.rule_on(name(), std::move(waits));
  }
  std::vector<rpc::Bulletin> bulletins() { return coordinator_.bulletins(); }
  void on_bulletins(std::vector<rpc::Bulletin> bulletins) {
    coordinator_.deadlocks_.on_bulletins(std::move(bulletins), coordinator_.loop_.now());
  }

 private:
  bool is_awaited(const TxId& tx, BranchId receipt);

  Coordinator& coordinator_;
  Directory::Entry& entry_;
};

}  // namespace assent::commit
