#include "actor.h"

#include <array>

#include <boost/describe/enum_to_string.hpp>

#include <assent/errors.h>

#include "steps.h"

namespace assent::sim {
namespace {

using namespace std::chrono_literals;
using Kind = Actor::Step::Kind;

constexpr auto service_timeout = 2s;
/// The keys in use move on every so many scopes, so that some are always missing.
constexpr int scopes_per_key = 6;

/// Rare paths, by the words that they leave in the cause of an abort.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> tell_tales{{
    {"deadlock", "path: a deadlock's victim"},
    {"has lost", "path: a resource lost its work"},
    {"did not vote", "path: a vote timed out"},
    {"voted no", "path: a no vote"},
    {"past its timeout", "path: a transaction timed out"},
    {"is not connected", "path: a participant stayed away"},
    {"joined service", "path: a joined service failed"},
    {"was silent", "path: a heartbeat was missed"},
}};

std::vector<Actor::Step> plan_scope(Stage& stage) {
  std::vector<Actor::Step> plan(static_cast<std::size_t>(1 + stage.below(5)));
  for (Actor::Step& step : plan) {
    step = {stage.any_of<Kind>({Kind::get, Kind::get, Kind::scan, Kind::scan, Kind::append,
                                Kind::append, Kind::append, Kind::append, Kind::count, Kind::sign,
                                Kind::named_lock}),
            stage.any_of(stage.stores), stage.scopes / scopes_per_key + stage.below(stage.keys),
            stage.one_in(8)};
  }
  return plan;
}

/// The service's side of a delegated step.
void join_and_perform(const Part& owner, client::Terms terms, const Actor::Step& step,
                      const Registers& registers, Callback<> done) {
  client::Agent& agent = owner.stage.sim.agent(Stage::service);
  terms.joined = true;
  terms.began = agent.loop().now();
  const Part part{owner.stage, std::make_shared<client::Attempt>(agent, terms), owner.number,
                  Stage::service, registers.at(Stage::service)};
  agent.ask(rpc::Join{terms.id, terms.time_left(terms.began), terms.isolation},
            [part, step, done = std::move(done)](const Result<>& joined) mutable {
              if (!joined) return done(joined);
              part.perform(step, [attempt = std::weak_ptr{part.attempt},
                                  done = std::move(done)](const Result<>& performed) mutable {
                if (!performed) return done(performed);
                attempt.lock()->commit(
                    {}, [done = std::move(done)](const Result<rpc::Verdict>& verdict) mutable {
                      done(verdict->cause ? Result<>{*verdict->cause} : Result<>{});
                    });
              });
            });
}

}  // namespace

Actor::Actor(Stage& stage, const Registers& registers, const std::string& application, int scopes)
    : Player{stage, application, scopes}, registers_{registers} {
  after(stage_.sim.world().about(think_time), &Actor::begin_scope);
}

void Actor::begin_scope() {
  if (!take_a_turn()) return;
  scope_ = ++stage_.scopes;
  plan_ = plan_scope(stage_);
  policy_.emplace(stage_.options);
  terms_ = {.timeout = stage_.options.timeout,
            .isolation = stage_.options.isolation,
            .born = machine_.time_of_day(),
            .resolve_timeout = stage_.options.resolve_timeout};
  begin_attempt();
}

void Actor::begin_attempt() {
  agent_.mint(while_alive([this](const Result<TxId>& id) {
    terms_.began = policy_->deadlocked_since().value_or(machine_.now());
    if (!id) return on_abort(id.failure());
    terms_.id = *id;
    number_ = stage_.history.attempts.size();
    stage_.history.attempts.push_back({.tx = *id, .scope = scope_, .began = ++stage_.ticks});
    stage_.say("{} begins {} for scope {}", application_, *id, scope_);
    attempt_ = std::make_shared<client::Attempt>(agent_, terms_);
    ending_ = {};
    next_step_ = 0;
    take_step();
  }));
}

void Actor::take_step() {
  if (next_step_ == plan_.size()) return commit();
  const Step& step = plan_[next_step_++];
  if (step.is_delegated) return delegate(step);
  const Part part{stage_, attempt_, number_, application_, registers_.at(application_)};
  part.perform(step, while_alive([this](const Result<>& done) {
                 if (!done) return on_verdict({Outcome::aborted, done.failure()});
                 after(stage_.sim.world().about(100us), &Actor::take_step);
               }));
}

/// As if by a call over the application's own transport, which may never be answered.
void Actor::delegate(const Step& step) {
  ending_.is_shared = true;
  const auto is_answered = std::make_shared<bool>();
  const auto on_answer = [this, is_answered](const Result<>& answer) {
    if (std::exchange(*is_answered, true)) return;
    if (answer) return take_step();
    const Failure cause =
        fail(ErrorKind::aborted, "a joined service said: {}", answer.failure().message);
    attempt_->abort(cause);
    on_verdict({Outcome::aborted, cause});
  };
  auto reply = while_alive([this, on_answer](const Result<>& answer) {
    machine_.post(while_alive([on_answer, answer] { on_answer(answer); }));
  });
  machine_.schedule(stage_.sim.world().now() + service_timeout,
                    [reply]() mutable { reply(Failure{ErrorKind::unavailable, "nothing"}); });
  if (!registers_.contains(Stage::service)) return;

  client::Terms terms = terms_;
  terms.timeout = terms_.time_left(machine_.now());
  stage_.sim.machine(Stage::service)
      .post([owner = Part{stage_, nullptr, number_}, terms, step, &registers = registers_, reply] {
        join_and_perform(owner, terms, step, registers, reply);
      });
}

void Actor::commit() {
  const bool is_connected = agent_.owns(terms_.id);
  attempt_->commit(
      ending_, while_alive([this, is_connected](const Result<rpc::Verdict>& verdict) {
        if (is_connected && !agent_.owns(terms_.id) && verdict->outcome == Outcome::committed) {
          ++stage_.tally["path: a commit was found by asking"];
        }
        on_verdict(*verdict);
      }));
}

void Actor::on_verdict(rpc::Verdict verdict) {
  const bool is_sabotaged = verdict.outcome == Outcome::committed && stage_.one_in(4);
  if (is_sabotaged && stage_.plant == Plant::false_abort)
    verdict = {Outcome::aborted, Failure{ErrorKind::invalid, "a lie"}};
  if (is_sabotaged && stage_.plant == Plant::blind_retry)
    return after(think_time, &Actor::begin_attempt);

  stage_.history.attempts[number_].told = verdict.outcome;
  stage_.history.attempts[number_].ended = ++stage_.ticks;
  stage_.say("{} hears that {} is {}{}", application_, terms_.id,
             boost::describe::enum_to_string(verdict.outcome, ""),
             verdict.cause ? ": " + verdict.cause->message : "");
  if (verdict.outcome == Outcome::aborted) return on_abort(verdict.cause.value());
  ++stage_
        .tally[verdict.outcome == Outcome::committed ? "commits" : "path: an outcome was unknown"];
  after(stage_.sim.world().about(think_time), &Actor::begin_scope);
}

void Actor::on_abort(const Failure& cause) {
  ++stage_.tally["aborts"];
  for (const auto& [words, path] : tell_tales) {
    if (cause.message.contains(words)) ++stage_.tally[path];
  }
  try {
    after(policy_->after(exception_for(cause), terms_.began, machine_.now()),
          &Actor::begin_attempt);
  } catch (const Error& error) {
    if (dynamic_cast<const RetriesExhausted*>(&error) != nullptr)
      ++stage_.tally["path: retries ran out"];
    after(think_time, &Actor::begin_scope);
  }
}

}  // namespace assent::sim
