#include <absl/cleanup/cleanup.h>

#include <assent/client/attempt.h>
#include <assent/client/token.h>
#include <assent/transaction.h>

#include "nesting.h"

namespace assent {

TransactionBase::TransactionBase(std::shared_ptr<client::Agent> agent, const client::Terms& terms)
    : agent_{std::move(agent)},
      terms_{terms},
      attempt_{std::make_shared<client::Attempt>(*agent_, terms)} {}

io::Loop& TransactionBase::loop() const {
  return agent_->loop();
}

std::string TransactionBase::token() {
  check_open();
  catch_up();
  ending_.is_shared = true;
  return to_string(client::Token{id(), terms_.time_left(loop().now()), terms_.isolation,
                                 terms_.born, terms_.seal ? *terms_.seal : agent_->seal(id()),
                                 terms_.trace});
}

bool TransactionBase::may_write_behind() const {
  return attempt_ && !is_committing_ && !ending_.is_shared && !terms_.joined &&
         loop().now() < terms_.deadline();
}

/// If the ping fails, the transaction has lost its connection, and so cannot commit.
void TransactionBase::catch_up() {
  Task writes = write_behind_ ? write_behind_->take() : nullptr;
  if (!writes) return;
  std::ignore = io::wait_for<Nothing>(loop(), [&](Callback<> done) {
    writes();
    agent_->coordinator().call(rpc::Ping{}, std::move(done));
  });
}

void TransactionBase::enlist(std::string resource) {
  check_open();
  ending_.voters.push_back(std::move(resource));
}

void TransactionBase::enlist(std::shared_ptr<VolatileParticipant> participant) {
  check_open();
  if (!participant) raise({ErrorKind::invalid, "a volatile participant cannot be null"});
  aftermath_.participants.push_back(std::move(participant));
}

void TransactionBase::after_commit(Task action) {
  check_open();
  aftermath_.actions.push_back(std::move(action));
}

void TransactionBase::abort(std::string_view reason) noexcept {
  if (!attempt_ || is_committing_) return;
  loop().post([attempt = std::move(attempt_), reason = std::string{reason}] {
    attempt->abort({ErrorKind::aborted, reason}, client::Attempt::Blame::own);
  });
  end(Outcome::aborted);
}

void TransactionBase::abort_for(const std::exception_ptr& thrown) {
  if (attempt_) abort(message_of(thrown));
}

void TransactionBase::withdraw() noexcept {
  canceller()();
  abort();
}

const std::shared_ptr<client::Attempt>& TransactionBase::attempt() const {
  check_open();
  return attempt_;
}

const std::shared_ptr<client::Attempt>& TransactionBase::attempt_for(const client::Agent& agent,
                                                                     std::string_view resource) {
  if (&agent == agent_.get()) return attempt();
  abort("it was used with another Client's handle");
  raise(fail(ErrorKind::invalid, "the handle to \"{}\" belongs to another Client", resource));
}

void TransactionBase::check_open() const {
  if (!attempt_) raise(fail(ErrorKind::invalid, "transaction {} has already ended", id()));
  if (is_committing_) raise(fail(ErrorKind::invalid, "transaction {} is committing", id()));
}

void TransactionBase::check_may_commit() const {
  check_open();
  if (scope_ != nullptr) {
    raise(
        {ErrorKind::invalid, "an atomic scope commits when its body returns; do not call commit"});
  }
}

void TransactionBase::check_may_enrol() const {
  check_open();
  if (!terms_.joined) return;
  raise({ErrorKind::invalid,
         "a joined service cannot enrol a variable, since the transaction may abort after it has "
         "returned; enlist a VolatileParticipant"});
}

Failure TransactionBase::aborted_by(const Failure& cause) const {
  return fail(cause.kind, "transaction {} aborted: {}", id(), cause.message);
}

io::Operation<bool> TransactionBase::named_lock(std::string_view name, LockMode mode,
                                                client::IfHeld if_held) {
  rpc::TakeLock request{{std::string{rpc::named_locks}},
                        {std::string{name}, mode},
                        if_held == client::IfHeld::give_up};
  return [attempt = attempt(), request = std::move(request)](Callback<bool> done) mutable {
    attempt->call(std::move(request), client::Access::write,
                  [done = std::move(done)](const Result<rpc::Grant>& grant) mutable {
                    done(grant ? Result{grant->granted} : grant.failure());
                  });
  };
}

io::Operation<rpc::Verdict> TransactionBase::start_commit() {
  check_open();
  if (const Result<> votes = aftermath_.prepare(); !votes) {
    abort(votes.failure().message);
    raise(aborted_by(votes.failure()));
  }
  check_open();
  ending_.is_watching =
      terms_.joined && !(aftermath_.participants.empty() && aftermath_.actions.empty());
  is_committing_ = true;
  const auto commit = [this](Callback<rpc::Verdict> done) {
    if (!ending_.is_watching) return attempt_->commit(ending_, std::move(done));
    attempt_->commit(ending_, [this, done = std::move(done)](Result<rpc::Verdict> verdict) mutable {
      if (verdict->outcome == Outcome::pending) watch_outcome();
      done(std::move(verdict));
    });
  };
  using Next = client::Postponed::Next;
  const bool is_alone = !ending_.is_shared && !terms_.joined && ending_.voters.empty();
  return after_backlog<rpc::Verdict>(commit, is_alone ? Next::commit : Next::operation);
}

std::exception_ptr TransactionBase::finish_commit(const rpc::Verdict& verdict) {
  attempt_.reset();
  if (verdict.outcome == Outcome::pending) return nullptr;
  end(verdict.outcome);
  if (verdict.outcome == Outcome::committed) return nullptr;

  const Failure cause = verdict.cause.value_or(Failure{});
  if (verdict.outcome == Outcome::aborted) return exception_for(aborted_by(cause));
  if (verdict.outcome == Outcome::heuristic) return exception_for(cause);
  return std::make_exception_ptr(
      OutcomeUnknown{fail(ErrorKind::unknown_outcome,
                          "transaction {} may or may not have committed: {}; ask for its outcome "
                          "later, and do not run it again",
                          id(), cause.message),
                     id()});
}

std::exception_ptr TransactionBase::fail_commit(std::exception_ptr thrown) {
  is_committing_ = false;
  abort_for(thrown);
  return thrown;
}

void TransactionBase::end(Outcome outcome) {
  backlog_.clear();
  write_behind_.reset();
  if (scope_ != nullptr) scope_->leave();
  std::exchange(aftermath_, {}).apply(id(), outcome);
}

/// A joined service goes on its way before the outcome is known, and its variables with it.
void TransactionBase::watch_outcome() {
  client::Agent& agent = *agent_;
  client::Aftermath aftermath{.participants = std::move(aftermath_.participants),
                              .actions = std::move(aftermath_.actions)};
  agent.inquire(
      rpc::AskOutcome{id(), true}, terms_.deadline() + terms_.resolve_timeout,
      [&agent, tx = id(), aftermath = std::move(aftermath)](const rpc::Verdict& verdict) mutable {
        agent.run_in_background(
            [tx, outcome = verdict.outcome, aftermath = std::move(aftermath)]() mutable {
              aftermath.apply(tx, outcome);
            });
      });
}

void Transaction::lock(std::string_view name, LockMode mode) {
  run(named_lock(name, mode, client::IfHeld::wait));
}

bool Transaction::try_lock(std::string_view name, LockMode mode) {
  return run(named_lock(name, mode, client::IfHeld::give_up));
}

void Transaction::before_commit(std::function<void(Transaction&)> callback) {
  check_open();
  before_commit_.push_back(std::move(callback));
}

void Transaction::commit() {
  check_may_commit();
  if (const std::exception_ptr failure = try_commit()) std::rethrow_exception(failure);
}

std::exception_ptr Transaction::try_commit() {
  check_open();
  try {
    while (!before_commit_.empty()) {
      for (const auto& callback : std::exchange(before_commit_, {})) callback(*this);
    }
    return finish_commit(run(start_commit()));
  } catch (...) {
    return fail_commit(std::current_exception());
  }
}

Awaitable<> AsyncTransaction::lock(std::string_view name, LockMode mode) {
  return run<bool, void>(named_lock(name, mode, client::IfHeld::wait));
}

Awaitable<bool> AsyncTransaction::try_lock(std::string_view name, LockMode mode) {
  return run(named_lock(name, mode, client::IfHeld::give_up));
}

void AsyncTransaction::before_commit(std::function<Awaitable<>(AsyncTransaction&)> callback) {
  check_open();
  before_commit_.push_back(std::move(callback));
}

Awaitable<> AsyncTransaction::commit() {
  check_may_commit();
  if (const std::exception_ptr failure = co_await try_commit()) std::rethrow_exception(failure);
}

Awaitable<std::exception_ptr> AsyncTransaction::try_commit() {
  check_open();
  try {
    if (!before_commit_.empty()) co_await run_before_commit();
    client::Visit<rpc::Verdict> visit{loop(), start_commit()};
    co_await visit.wait();
    co_return finish_commit(*visit.result());
  } catch (...) {
    co_return fail_commit(std::current_exception());
  }
}

Awaitable<> AsyncTransaction::run_before_commit() {
  while (!before_commit_.empty()) {
    const auto callbacks = std::exchange(before_commit_, {});
    for (const auto& callback : callbacks) co_await callback(*this);
  }
}

Awaitable<> AsyncTransaction::run_as_scope(absl::FunctionRef<Awaitable<>(AsyncTransaction&)> body) {
  const client::Caller caller = co_await client::this_coroutine();
  const client::Nesting inside{caller, *this};
  co_await body(*this);
}

void AsyncTransaction::run_as_blocking_scope(absl::FunctionRef<void(Transaction&)> body) {
  Transaction blocking{std::move(*this)};
  const absl::Cleanup take_back = [&] { TransactionBase::operator=(std::move(blocking)); };
  const client::Nesting inside{client::this_thread(), blocking};
  body(blocking);
  for (auto& callback : blocking.before_commit_) {
    before_commit_.emplace_back([callback = std::move(callback)](AsyncTransaction& tx) {
      tx.run_as_blocking_scope(callback);
      return known<Nothing, void>({});
    });
  }
}

Task TransactionBase::canceller() const {
  return [this] {
    if (!attempt_) return;
    loop().post([attempt = attempt_] {
      attempt->abort({ErrorKind::invalid, "it was cancelled"}, client::Attempt::Blame::others);
    });
  };
}

}  // namespace assent
