#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>

#include <assent/client/aftermath.h>
#include <assent/client/awaiting.h>
#include <assent/client/postponed.h>
#include <assent/client/terms.h>
#include <assent/client/write_behind.h>
#include <assent/errors.h>
#include <assent/volatile_participant.h>

namespace assent {

class Client;
namespace client {
class Agent;
class Attempt;
class Nesting;
}  // namespace client
namespace rpc {
struct Verdict;
}

/// What the blocking and coroutine forms of a transaction share: all that needs no waiting.
///
/// A transaction is for one thread or strand at a time. Any failed operation dooms it, even if the
/// exception is caught. Destroying it unfinished aborts it.
class TransactionBase {
 public:
  TransactionBase(TransactionBase&&) noexcept = default;

  const TxId& id() const { return terms_.id; }

  /// The level that its owner named, if any.
  std::optional<Isolation> isolation() const { return terms_.isolation; }

  /// Its owner's, in a joined service too.
  const std::optional<Trace>& trace() const { return terms_.trace; }

  /// Text that lets another service take part, through `Client::join`, or abort it. That service
  /// must see the work done so far, so after work on conversations this may block for one round
  /// trip.
  std::string token();

  /// Asks a resource, hosted by any process, to vote on this transaction. That is all that this
  /// does: to give a resource work, use its handle, here or in a service that joins.
  void enlist(std::string resource);

  void enlist(std::shared_ptr<VolatileParticipant> participant);

  /// Gives `variable`, which must outlive the transaction, its present value back on abort. Only
  /// the owner may.
  template <class T>
  void enrol(T& variable) {
    check_may_enrol();
    aftermath_.restorers.emplace_back(
        [&variable, saved = variable]() mutable { variable = std::move(saved); });
  }

  /// Runs `action` if the transaction commits, after it has.
  void after_commit(Task action);

  /// Never waits or throws, and does nothing once the commit has been requested.
  void abort(std::string_view reason = "its caller aborted it") noexcept;

  // The rest is internal, for resources' handles and workers.

  /// Aborts it, which counts as no one's failure.
  void withdraw() noexcept;

  /// The transaction's state on its client's loop.
  const std::shared_ptr<client::Attempt>& attempt() const;
  /// The same, if the handle to `resource` was made from the same client. Otherwise it aborts.
  const std::shared_ptr<client::Attempt>& attempt_for(const client::Agent& agent,
                                                      std::string_view resource);
  client::Backlog& backlog() { return backlog_; }

  /// Made on first use. Null once writes must wait: others may share the work, or time is up.
  template <class Writes>
  Writes* write_behind() {
    if (!may_write_behind()) return nullptr;
    if (!write_behind_) write_behind_ = std::make_unique<Writes>(*attempt_);
    return static_cast<Writes*>(write_behind_.get());
  }

 protected:
  TransactionBase(std::shared_ptr<client::Agent> agent, const client::Terms& terms);
  ~TransactionBase() { abort("it was destroyed unfinished"); }
  /// Only into one that has been moved from.
  TransactionBase& operator=(TransactionBase&&) noexcept = default;

  io::Loop& loop() const;
  void check_open() const;
  void check_may_commit() const;
  Failure aborted_by(const Failure& cause) const;

  io::Operation<bool> named_lock(std::string_view name, LockMode mode, client::IfHeld if_held);

  /// What a cancelled coroutine calls.
  Task canceller() const;

  /// The two ends of a commit, around the wait. What the caller should hear of is returned, since
  /// a throw costs more than a commit, and a scope that retries needs none.
  io::Operation<rpc::Verdict> start_commit();
  std::exception_ptr finish_commit(const rpc::Verdict& verdict);
  /// For an exception on the way, which is thrown either before the wait or after it.
  std::exception_ptr fail_commit(std::exception_ptr thrown);

  template <class T>
  io::Operation<T> after_backlog(
      io::Operation<T> operation,
      client::Postponed::Next next = client::Postponed::Next::operation) {
    Task writes = write_behind_ ? write_behind_->take() : nullptr;
    if (backlog_.empty() && !writes) return operation;
    return [writes = std::move(writes), backlog = std::exchange(backlog_, {}),
            operation = std::move(operation), next](Callback<T> done) mutable {
      if (writes) writes();
      if (backlog.empty()) return operation(std::move(done));
      client::work_off(std::move(backlog), next,
                       [operation = std::move(operation), done = std::move(done)]() mutable {
                         operation(std::move(done));
                       });
    };
  }

  template <class T>
  T value_or_throw(Result<T> result) const {
    if (!result) raise(aborted_by(result.failure()));
    return std::move(*result);
  }

 private:
  friend class Client;
  friend class client::Nesting;

  void check_may_enrol() const;
  void abort_for(const std::exception_ptr& thrown);
  bool may_write_behind() const;
  void catch_up();
  void end(Outcome outcome);
  void watch_outcome();

  std::shared_ptr<client::Agent> agent_;
  client::Terms terms_;
  /// Null once it has ended.
  std::shared_ptr<client::Attempt> attempt_;
  /// While this is set the loop has the transaction, and nothing on this side may change it.
  bool is_committing_ = false;
  client::Backlog backlog_;
  std::unique_ptr<client::WriteBehind> write_behind_;
  client::Ending ending_;
  client::Aftermath aftermath_;
  /// Set while it is the transaction of an atomic scope.
  client::Nesting* scope_ = nullptr;
};

/// A transaction whose operations block.
class Transaction final : public TransactionBase {
 public:
  Transaction(Transaction&&) noexcept = default;
  Transaction& operator=(Transaction&&) = delete;
  ~Transaction() = default;

  /// Takes a lock on a name at the coordinator, to isolate something that has no locks of its own.
  /// It is held until the transaction has aborted, or every resource has applied its commit.
  void lock(std::string_view name, LockMode mode = LockMode::exclusive);

  /// Says whether the lock was free. A lock that was not does not doom the transaction.
  bool try_lock(std::string_view name, LockMode mode = LockMode::exclusive);

  /// Runs `callback` when the commit begins. It may do more work, enlist more, add further
  /// callbacks, or throw to abort.
  void before_commit(std::function<void(Transaction&)> callback);

  /// Returns if the transaction committed, and otherwise throws. For a joined service, it says that
  /// the service's part is done; the owner's commit decides.
  void commit();

  // The rest is internal, for resources' handles.

  /// Runs an operation on the client's loop. Back on this thread, its value
  /// is passed through `then`, and cast.
  template <class T, class Out = T, class Then = std::identity>
  Out run(io::Operation<T> operation, Then then = {}) {
    return static_cast<Out>(
        then(value_or_throw(io::wait_for(loop(), after_backlog(std::move(operation))))));
  }

  /// In place of `run`, for a value that is known.
  template <class T, class Out = T>
  static Out known(T value) {
    return static_cast<Out>(value);
  }

 private:
  friend class Client;
  friend class AsyncTransaction;
  using TransactionBase::TransactionBase;
  explicit Transaction(TransactionBase&& lent) : TransactionBase{std::move(lent)} {}

  std::exception_ptr try_commit();

  std::vector<std::function<void(Transaction&)>> before_commit_;
};

/// The same for Asio coroutines, which resume on their own executor. Cancelling one that waits in
/// an operation aborts the transaction; one that waits in `commit` still learns the outcome.
class AsyncTransaction final : public TransactionBase {
 public:
  AsyncTransaction(AsyncTransaction&&) noexcept = default;
  AsyncTransaction& operator=(AsyncTransaction&&) = delete;
  ~AsyncTransaction() = default;

  Awaitable<> lock(std::string_view name, LockMode mode = LockMode::exclusive);
  Awaitable<bool> try_lock(std::string_view name, LockMode mode = LockMode::exclusive);

  void before_commit(std::function<Awaitable<>(AsyncTransaction&)> callback);

  Awaitable<> commit();

  // The rest is internal, for resources' handles and orchestrations.

  /// Each runs `body` as an atomic scope would, and commits nothing. The second
  /// blocks this thread.
  Awaitable<> run_as_scope(absl::FunctionRef<Awaitable<>(AsyncTransaction&)> body);
  void run_as_blocking_scope(absl::FunctionRef<void(Transaction&)> body);

  /// Runs the callbacks of `before_commit` now.
  Awaitable<> run_before_commit();

  template <class T, class Out = T, class Then = std::identity>
  Awaitable<Out> run(io::Operation<T> operation, Then then = {}) {
    client::Visit<T> visit{loop(), after_backlog(std::move(operation)), canceller()};
    co_await visit.wait();
    co_return static_cast<Out>(then(value_or_throw(visit.result())));
  }

  template <class T, class Out = T>
  static Awaitable<Out> known(T value) {
    co_return static_cast<Out>(value);
  }

 private:
  friend class Client;
  using TransactionBase::TransactionBase;

  Awaitable<std::exception_ptr> try_commit();

  std::vector<std::function<Awaitable<>(AsyncTransaction&)>> before_commit_;
};

}  // namespace assent
