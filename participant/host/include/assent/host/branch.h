#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <assent/host/shedder.h>
#include <assent/io/loop.h>
#include <assent/lock_manager.h>
#include <assent/resource.h>
#include <assent/rpc/messages.h>
#include <assent/trace.h>

namespace assent::host {

/// What a backend keeps for one branch.
class Workspace {
 public:
  virtual ~Workspace() = default;
};

/// A vote other than no.
struct Consent {
  Vote vote = Vote::yes;
  BranchId branch = BranchId::none;
};

inline Arrival arrival_of(const rpc::Work& work) {
  return work.is_under_way.value_or(false) ? Arrival::under_way : Arrival::fresh;
}

/// One transaction's part at one resource.
///
///     working --> preparing --> prepared --> committing --> (gone)
///       |  |          |            |
///       |  |          '------------'-------> aborting ----> (gone)
///       |  '-----------------------------------^
///       '-------> deciding ---> decided --> (gone, once the coordinator's log knows)
struct Branch {
  enum class State : std::uint8_t {
    working,
    preparing,
    prepared,
    /// Still prepared, while an operator's order is being made durable.
    forcing,
    committing,
    aborting,
    /// Committing in one phase.
    deciding,
    decided,
  };

  Branch(LockManager& manager, const rpc::Work& work, BranchId id, Instant now)
      : id{id},
        opened{now},
        arrival{arrival_of(work)},
        trace{traceparent_of(trace_in(work.trace))},
        isolation{work.isolation},
        locks{manager, work.tx, work.born} {}

  const TxId& tx() const { return locks.tx(); }

  /// A deputy changes it to the receipt, as it votes yes.
  BranchId id;
  Instant opened;
  Arrival arrival;
  std::optional<std::string> trace;
  std::optional<Isolation> isolation;
  State state = State::working;
  LockManager::Owner locks;
  std::unique_ptr<Workspace> workspace;

  /// The owner's connection. If it closes before the vote, the work is dropped.
  std::optional<SessionId> tether;
  /// It did.
  bool is_orphaned = false;
  bool has_joined_work = false;
  /// An abort that came during `prepare`, and waits for it.
  bool must_abort = false;
  /// Who gets the vote, if not the coordinator.
  Callback<Consent> local_voter;
  Callback<bool> closing_watcher;
  /// Set while it is working.
  std::optional<io::Timer> expiry;
};

class Host;

/// A resource as its host sees it: nothing here may block. The host makes one call at a time for
/// each branch, and keeps the branch until the backend says that the call has ended.
class Backend {
 public:
  struct Traits {
    std::int64_t identity = 0;
    bool replaces = false;
    bool hides_gap = false;
    bool one_phase = false;
    /// Nothing reaches its data but through this host. So an enlistment with no branch number is a
    /// mistake, and a branch that the host does not know is finished.
    bool is_sealed = false;
    std::vector<Isolation> levels;
    bool commits_last = false;
    /// It works in a database that the coordinator keeps, and so recovers and remembers nothing.
    /// Any call but `prepare` may end with `Host::hand_over`.
    bool is_deputy = false;
    Escalation escalation;
  };

  virtual ~Backend() = default;

  virtual Traits traits() const = 0;

  /// Calls `Host::restore` for each branch that survived a restart, and then
  /// `Host::restore_forced` for each that it was told to remember.
  virtual void recover(Host& host) = 0;

  /// Ends with `Host::on_vote`.
  virtual void prepare(Branch& branch) = 0;

  /// These end with `Host::on_finished`, which for a commit must wait until it is durable.
  virtual void commit(Branch& branch) = 0;
  virtual void abort(Branch& branch) = 0;

  /// Only with the trait `one_phase`. It ends with `Host::on_vote`, where a yes means committed,
  /// durably, and remembered across a crash until `forget`.
  virtual void commit_one_phase(Branch& /*branch*/) {}
  virtual void forget(Branch& /*branch*/) {}

  /// These two call back once the change is durable.
  virtual void remember_forced(const Forced& /*forced*/, Callback<> done) {
    done(Failure{ErrorKind::invalid, "this resource cannot log that a branch was forced"});
  }
  virtual void forget_forced(const TxId& /*tx*/, Callback<> done) { done({}); }

  /// The `prepare` in progress is no longer wanted, and may be cut short.
  virtual void interrupt(Branch& /*branch*/, const Failure& /*why*/) {}

  /// Starts no more calls. Destroying its threads, which waits for them, is left to the caller.
  virtual std::vector<std::unique_ptr<io::Worker>> shut_down() { return {}; }
};

}  // namespace assent::host
