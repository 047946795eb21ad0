#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include <assent/locks.h>
#include <assent/types.h>

namespace assent {

enum class Vote : std::uint8_t {
  no,
  yes,
  /// The transaction changed nothing here, and nothing more will be called for it.
  read_only,
};

/// A participant of your own. Give it to `Client::host`, and do work on it through `Hosted::use`.
///
/// Its methods and that work run on the resource's own thread, so they need no mutex and may block.
/// For each transaction the order is: any work, `prepare`, and then `commit` or `abort`.
/// Work that comes later is refused before it reaches the resource.
class Resource {
 public:
  virtual ~Resource() = default;

  /// A yes is a promise to commit or abort on demand, and must survive a crash. Throwing is a no
  /// whose message reaches the caller. After a no, `abort` is called.
  virtual Vote prepare(TxId tx) = 0;

  /// Must be durable when it returns. It is called again after it throws, and may be called for a
  /// transaction that it has already finished, after a crash or a lost connection.
  virtual void commit(TxId tx) = 0;

  /// Drops the transaction's work, whether prepared or not. It is repeated as `commit` is.
  virtual void abort(TxId tx) = 0;

  /// The transactions that are prepared and not finished. Called once, by `Client::host`, before
  /// anything else.
  virtual std::vector<TxId> recover() = 0;

  /// For a resource that is used with `Hosted::lock`: the locks that a transaction which `recover`
  /// listed must have back before any new work.
  virtual std::vector<Lock> locks_of(TxId /*tx*/) { return {}; }

  /// A transaction that names a level can enlist only resources that honour it. Keeping work out of
  /// sight until its commit, as every resource must, is read committed.
  virtual bool honours(Isolation level) const { return level == Isolation::read_committed; }

  /// To allow `Hosted::force`, override these three. They keep a durable list of the transactions
  /// that were forced, so that the coordinator can tell afterwards whether that did harm.
  virtual void remember_forced(const Forced& /*forced*/) {
    throw std::logic_error{"it does not override remember_forced"};
  }
  virtual void forget_forced(TxId /*tx*/) {}
  virtual std::vector<Forced> recover_forced() { return {}; }
};

struct HostOptions {
  /// With more than one, methods and work run at the same time for different transactions, though
  /// still in order for each.
  int threads = 1;

  /// Set this if the resource keeps readers away from a prepared transaction's data until `commit`
  /// has run. Callers then hear "committed" without waiting for that.
  bool hides_gap = false;

  /// A number that is kept with the resource's data. The coordinator then refuses a process that
  /// hosts the name on other data, which could not finish what this data has prepared.
  std::int64_t identity = 0;

  /// Attach although `identity` has changed, because the old data is gone for good.
  bool replaces = false;
};

}  // namespace assent
