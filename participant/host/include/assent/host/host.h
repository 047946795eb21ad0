#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/host/branch.h>
#include <assent/host/shedder.h>
#include <assent/io/loop.h>
#include <assent/limits.h>
#include <assent/rpc/operator_messages.h>
#include <assent/rpc/recent_aborts.h>

namespace assent::host {

/// One coordinator, as a host sees it.
class Audience {
 public:
  /// Whether it is the one to be told about `tx`.
  virtual bool is_concerned_with(const TxId& tx) const = 0;
  virtual void hear(const rpc::Report& report) = 0;
  /// Some work has started to wait for a lock.
  virtual void on_wait() = 0;

 protected:
  ~Audience() = default;
};

/// The participant's side of the commit protocol, for one resource. Commands may be repeated, late,
/// or about work that a restart lost; the backend sees each step once, and in order.
class Host {
 public:
  /// Recovers `backend`, which must outlive the host's use.
  Host(io::Loop& loop, std::string name, Backend& backend,
       std::size_t max_open = limits::open_transactions);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() { locks_.shut_down(); }

  const std::string& name() const { return name_; }
  const Backend::Traits& traits() const { return traits_; }
  io::Loop& loop() { return loop_; }
  LockManager& locks() { return locks_; }
  std::size_t open_branches() const { return branches_.size(); }

  // Work

  /// The branch for a piece of work, which is opened if this is the first.
  Result<Branch*> admit(const rpc::Work& work, std::optional<SessionId> from);

  /// The same for a request that has been checked, and that overload may turn away. Any failure
  /// ends the branch.
  Result<Branch*> admit(const rpc::Work& work, SessionId from, const Result<>& validity);

  /// The same with no checks, and no timeout or tether.
  Result<Branch*> find_or_open(const rpc::Work& work);

  /// Whether a transaction has voted yes here, and still has its locks.
  bool is_prepared(const TxId& tx);

  Result<> check_level(std::optional<Isolation> level) const {
    return rpc::check_level(level, name_, traits_.levels);
  }

  /// The terms on which a piece of work waits for a lock.
  LockTerms lock_terms(const rpc::Work& work, Hold hold = Hold::to_the_end) const;

  /// Aborts a branch that has not voted. Any party may ask, at any time.
  void abandon(const TxId& tx, const Failure& why);

  /// Those that are tethered to a connection that has closed.
  void abandon_orphans(SessionId closed);

  /// The transactions of the branches that match and have not voted.
  std::vector<TxId> working(absl::FunctionRef<bool(const Branch&)> matches) const;

  /// Refuses new branches from now on, and abandons those that have not voted.
  void stop_admitting();

  // The protocol

  void add(Audience& audience) { audiences_.push_back(&audience); }
  void remove(Audience& audience) { std::erase(audiences_, &audience); }
  void execute(const rpc::Command& command);

  /// Prepares for the committing process itself, which sends the vote with its request.
  void prepare_locally(const TxId& tx, BranchId id, Callback<Consent> done);

  /// For the same: `done` hears whether a prepared branch was committed here, as it ends. It is
  /// dropped unheard if the host is destroyed.
  void when_closed(const TxId& tx, Callback<bool> done);

  /// Aborts a branch even if it is prepared. Only for one who knows that the transaction aborted.
  void abort(const TxId& tx, const Failure& why);

  /// What to tell a coordinator on connecting. Nothing while a one-phase commit is being synced,
  /// since neither including nor omitting it would be sure to be true.
  std::optional<rpc::Attachment> attachment(const Audience& audience) const;

  /// The coordinator has taken over a deputy's branches, so it drops them.
  void on_detached();

  // For operators

  /// Those that `summarize` has something to say of, which leaves out their waits.
  std::vector<TxId> unfinished() const;
  std::optional<TxSummary> summarize(const TxId& tx);
  std::vector<Wait> waits();
  const Totals& totals() const { return totals_; }

  /// Finishes a prepared branch, and calls back once that is sure to happen.
  void force(const Forced& order, Callback<> done);
  void forget_forced(const TxId& tx, Callback<> done);

  // For the backend

  Branch& restore(const TxId& tx, Branch::State state);
  void restore_forced(const Forced& forced);

  /// A failure is a no with a reason.
  void on_vote(Branch& branch, Result<Vote> vote);
  void on_finished(Branch& branch);
  /// `cause` is for the caller, should a commit in one phase turn out not to have happened.
  void hand_over(Branch& branch, std::optional<Failure> cause);

  /// Why a branch is being aborted, or is missing.
  Failure why_gone(const TxId& tx) const;

 private:
  using State = Branch::State;

  struct Forcing {
    Outcome outcome = Outcome::aborted;
    Instant since;
    /// The last command that came before the branch had finished.
    std::optional<rpc::Command> heard;
  };

  void tell(const rpc::Report& report);
  Branch* find(const TxId& tx);
  bool should_shed(const rpc::Work& work);
  Branch& open(const rpc::Work& work);
  Result<Branch*> branch_to_vote(const TxId& tx, BranchId id);
  std::vector<TxId> matching(absl::FunctionRef<bool(const Branch&)> matches) const;
  void ask_for_vote(const rpc::Command& command);
  void start_vote(Branch& branch, rpc::Action action);
  void commit(const TxId& tx);
  void forget(const TxId& tx);
  void start_abort(Branch& branch, const Failure& why);
  void close(Branch& branch);
  void watch_lock_deadlines();

  void finish_as_forced(Branch& branch);
  void obey_operator(const rpc::Command& command);
  void hear_of_forced(const rpc::Command& command);

  io::Loop& loop_;
  std::string name_;
  Backend& backend_;
  Backend::Traits traits_;
  std::size_t max_open_;
  Shedder shedder_;
  std::vector<Audience*> audiences_;
  /// Starts at random, so that no number is given out twice, even across a restart.
  std::int64_t last_branch_;
  std::int64_t run_;
  bool is_admitting_ = true;
  Totals totals_;
  std::map<TxId, Forcing> forced_;
  rpc::RecentAborts aborted_;
  LockManager locks_;
  io::Timer lock_deadline_;
  boost::unordered_flat_map<TxId, std::unique_ptr<Branch>> branches_;
};

}  // namespace assent::host
