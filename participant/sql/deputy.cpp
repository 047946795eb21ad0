#include "deputy.h"

#include <assent/client/attempt.h>
#include <assent/logging.h>

namespace assent::sql {
namespace {

using namespace std::chrono_literals;
using host::Branch;
using Ending = Connection::Ending;

/// A request to cancel is lost if it overtakes its statement, so it is repeated.
constexpr auto cancel_interval = 200ms;
constexpr int most_cancels = 10;
/// A pooled connection that fails this soon had been closed before it was used.
constexpr auto at_once = 500ms;

}  // namespace

Deputy::Session::Session(Deputy& deputy, Branch& branch, const Plan& plan)
    : branch{branch},
      plan{plan},
      next_cancel{deputy.agent_.loop(), [this, &deputy] { deputy.cancel(*this); }} {}

Deputy::Deputy(client::Agent& agent, Source source, std::size_t connections)
    : agent_{agent},
      source_{std::move(source)},
      last_call_{static_cast<std::int64_t>(agent.loop().random() >> 2U)},
      pool_{agent.loop(), source_.driver, connections,
            [this](const Whereabouts& whereabouts, Callback<> done) {
              check(whereabouts, std::move(done));
            }},
      reporter_{agent.loop(), agent.coordinator(), source_.name, *this} {
  agent_.coordinator().add(*this);
}

host::Backend::Traits Deputy::traits() const {
  return {.one_phase = true,
          .is_sealed = true,
          .levels = {all_levels.begin(), all_levels.end()},
          .is_deputy = true};
}

// The server's approval

void Deputy::learn_prefix(Callback<> done) {
  if (knows_prefix_) return done({});
  check({}, std::move(done));
}

void Deputy::check(const Whereabouts& whereabouts, Callback<> done) {
  if (knows_prefix_ && whereabouts.instance == approved_instance_) return done({});
  agent_.ask(rpc::CheckDatabase{source_.name, whereabouts.instance, whereabouts.role},
             lifetime_.guard([this, instance = whereabouts.instance,
                              done = std::move(done)](Result<rpc::Approval> approval) mutable {
               if (!approval) return done(approval.failure());
               approval_ = std::move(*approval);
               knows_prefix_ = true;
               if (!instance.empty()) approved_instance_ = std::move(instance);
               done({});
             }));
}

/// The server may come back with another database under the name.
void Deputy::on_disconnected() {
  knows_prefix_ = false;
  approved_instance_.clear();
  pool_.retire_all();
}

// Work

Deputy::Session* Deputy::session_of(Branch& branch) {
  return static_cast<Session*>(branch.workspace.get());
}

const Deputy::Plan* Deputy::plan_of(Branch& branch) {
  const Session* const session = session_of(branch);
  return session == nullptr ? nullptr : &session->plan;
}

void Deputy::set_plan(Branch& branch, const Plan& plan) {
  branch.workspace = std::make_unique<Session>(*this, branch, plan);
}

bool Deputy::has_written(Branch& branch) {
  const Session* const session = session_of(branch);
  return session != nullptr && session->has_written;
}

void Deputy::run(Branch& branch, std::shared_ptr<Request> request, Callback<Rows> done) {
  Session& session = *session_of(branch);
  session.jobs.push_back({std::move(request), std::move(done)});
  if (session.jobs.size() > 1) return;
  if (session.claim) return start_job(session);
  claim_connection(session);
}

void Deputy::claim_connection(Session& session) {
  session.unlink();
  session.claim.emplace(pool_, session.plan.standing)
      .wait([this, &session](const Result<>& granted) {
        if (!granted) return host_->abandon(TxId{session.branch.tx()}, named(granted.failure()));
        session.connected = agent_.loop().now();
        connected_.push_back(session);
        reporter_.wake();
        session.plan.opening.gate = approval_.gate;
        session.connection()->begin(session.plan.opening);
        start_job(session);
      });
}

void Deputy::start_job(Session& session) {
  Request& request = *session.jobs.front().request;
  if (request.rides_on_the_vote) {
    session.rider = session.jobs.front().request;
    session.has_written = true;
    return finish_job(session, {});
  }
  auto done = [this, &session](Result<Rows> result) { on_job_done(session, std::move(result)); };
  start_call(session);
  if (request.borrower) return session.connection()->lend(request.borrower, std::move(done));
  session.connection()->execute(request.statements, std::move(done));
}

void Deputy::finish_job(Session& session, Rows rows) {
  Callback<Rows> done = std::move(session.jobs.front().done);
  session.jobs.pop_front();
  if (!session.jobs.empty()) start_job(session);
  done(std::move(rows));
}

void Deputy::on_job_done(Session& session, Result<Rows> result) {
  end_call(session, result);
  if (session.branch.state == Branch::State::aborting) return abort(session.branch);

  Request& request = *session.jobs.front().request;
  if (result && !request.thrown) {
    session.has_run = true;
    session.has_written = session.connection()->has_written();
    return finish_job(session, std::move(*result));
  }

  const ErrorKind kind = result ? ErrorKind::invalid : result.failure().kind;
  const bool was_stale = kind == ErrorKind::unavailable && !session.has_run &&
                         session.claim->is_reused() &&
                         agent_.loop().now() - session.called < at_once;
  if (was_stale && !request.borrower) return claim_connection(session);
  host_->abandon(TxId{session.branch.tx()}, blame(session, request, result));
}

/// Says why a request failed, and settles what its caller is thrown.
Failure Deputy::blame(const Session& session, Request& request, const Result<Rows>& result) const {
  const bool is_callers_fault = result || result.failure().kind == ErrorKind::invalid;
  if (request.thrown && is_callers_fault) {
    request.fault = request.thrown;
    return client::failure_of(request.thrown);
  }
  const Failure why = named(result.failure());
  const std::string& sqlstate = session.connection()->sqlstate();
  if (is_callers_fault && !sqlstate.empty()) {
    request.fault = std::make_exception_ptr(StatementError{
        fail(why.kind, "transaction {} aborted: {}", session.branch.tx(), why.message), sqlstate});
  }
  return why;
}

Failure Deputy::named(const Failure& failure) const {
  const std::string name = text::quoted(source_.name);
  if (failure.message.contains(name)) return failure;
  return fail(failure.kind, "{}: {}", name, failure.message);
}

// Calls to the database

void Deputy::start_call(Session& session) {
  session.call = Ticket{++last_call_};
  session.called = agent_.loop().now();
}

template <class T>
void Deputy::end_call(Session& session, const Result<T>& result) {
  session.call = {};
  session.next_cancel.cancel();
  // What has cut one connection, or outdated its statements, has likely done so for the others.
  if (!result && result.failure().kind == ErrorKind::unavailable && !session.interruption)
    pool_.retire_all();
}

void Deputy::end(Session& session, Ending ending, Callback<> done) {
  start_call(session);
  const bool is_vote = ending == Ending::prepare || ending == Ending::commit_alone;
  const Statements last = is_vote && session.rider ? session.rider->statements : Statements{};
  session.connection()->end(
      ending, last, [this, &session, done = std::move(done)](const Result<>& ended) mutable {
        end_call(session, ended);
        done(ended);
      });
}

void Deputy::interrupt(Branch& branch, const Failure& why) {
  Session* const session = session_of(branch);
  if (session == nullptr || session->call == Ticket{} || session->interruption) return;
  session->interruption = why;
  cancel(*session);
}

void Deputy::cancel(Session& session) {
  if (session.cancels++ == most_cancels) return session.connection()->sever();
  pool_.run_aside(session.connection()->canceller());
  session.next_cancel.after(cancel_interval);
}

// The protocol

/// If there is nothing to commit, this gives the vote.
bool Deputy::needs_a_vote(Branch& branch) {
  Session* const session = session_of(branch);
  if (session != nullptr && !session->jobs.empty()) {
    host_->on_vote(branch, Failure{ErrorKind::invalid, "the commit began while a statement ran"});
  } else if (has_written(branch)) {
    return true;
  } else if (session == nullptr || !session->has_run) {
    host_->on_vote(branch, Vote::read_only);
  } else {
    // The answer shows that the connection, and so the locks, lasted until now.
    end(*session, Ending::release, [this, &branch](const Result<>& released) {
      host_->on_vote(branch, released ? Result{Vote::read_only} : released.failure());
    });
  }
  return false;
}

void Deputy::prepare(Branch& branch) {
  if (!needs_a_vote(branch)) return;
  Session& session = *session_of(branch);
  end(session, Ending::prepare, [this, &session](const Result<>& prepared) {
    // If it was prepared all the same, the keeper will find it.
    if (!prepared)
      return host_->on_vote(session.branch, session.interruption.value_or(prepared.failure()));
    session.is_prepared = true;
    session.branch.id = session.connection()->receipt();
    host_->on_vote(session.branch, Vote::yes);
  });
}

void Deputy::commit_one_phase(Branch& branch) {
  if (!needs_a_vote(branch)) return;
  Session& session = *session_of(branch);
  end(session, Ending::commit_alone, [this, &session](const Result<>& committed) {
    if (committed) return host_->on_vote(session.branch, Vote::yes);
    if (committed.failure().kind == ErrorKind::unavailable)
      return host_->hand_over(session.branch, session.interruption);
    host_->on_vote(session.branch, session.interruption.value_or(committed.failure()));
  });
}

void Deputy::commit(Branch& branch) {
  finish_prepared(*session_of(branch), Ending::commit_prepared);
}

void Deputy::finish_prepared(Session& session, Ending ending) {
  end(session, ending, [this, &branch = session.branch](const Result<>& finished) {
    if (finished) return host_->on_finished(branch);
    logging::debug("leaving transaction {} to the server: {}", branch.tx(),
                   named(finished.failure()).message);
    host_->hand_over(branch, std::nullopt);
  });
}

void Deputy::abort(Branch& branch) {
  Session* const session = session_of(branch);
  if (session == nullptr) return host_->on_finished(branch);
  const Failure why = host_->why_gone(branch.tx());

  std::vector<Callback<Rows>> callers;
  for (Job& job : session->jobs) {
    // A borrower may be using its caller's variables.
    const bool is_lent =
        session->call != Ticket{} && job.request->borrower && &job == &session->jobs.front();
    if (job.done && !is_lent) callers.push_back(std::exchange(job.done, nullptr));
  }

  if (session->call != Ticket{}) {
    interrupt(branch, why);  // This is called again when the call has ended.
  } else if (session->is_prepared) {
    finish_prepared(*session, Ending::roll_back_prepared);
  } else if (session->connection() == nullptr || session->interruption) {
    host_->on_finished(branch);
  } else {
    end(*session, Ending::roll_back,
        [this, &branch](const Result<>&) { host_->on_finished(branch); });
  }
  for (Callback<Rows>& caller : callers) caller(why);
}

std::vector<std::unique_ptr<io::Worker>> Deputy::shut_down() {
  std::vector<std::unique_ptr<io::Worker>> workers;
  for (Session& session : connected_) {
    session.connection()->sever();
    workers.push_back(session.connection()->take_worker());
  }
  workers.push_back(pool_.shut_down());
  return workers;
}

// Deadlocks

std::optional<std::vector<rpc::Activity>> Deputy::activity(Instant before) {
  if (connected_.empty()) return std::nullopt;
  std::vector<rpc::Activity> branches;
  for (Session& session : connected_) {
    if (session.connected > before) break;
    // Nothing else would stop a commit in one phase that waits for a lock.
    if (session.branch.state == Branch::State::deciding && session.plan.deadline < before)
      interrupt(session.branch, {ErrorKind::timeout, "it ran past its timeout"});
    const bool is_slow = session.called <= before && !session.interruption;
    branches.push_back({session.branch.tx(), session.plan.born,
                        session.connection()->whereabouts().connection,
                        is_slow ? session.call : Ticket{}});
  }
  return branches;
}

void Deputy::refuse(Ticket statement, const Failure& why) {
  const auto session = std::ranges::find(connected_, statement, &Session::call);
  if (session == connected_.end()) return;
  if (session->branch.state == Branch::State::working)
    return host_->abandon(TxId{session->branch.tx()}, why);
  interrupt(session->branch, why);
}

}  // namespace assent::sql
