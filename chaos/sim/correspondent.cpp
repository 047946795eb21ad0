#include "correspondent.h"

#include <boost/describe/enum_to_string.hpp>

#include <assent/errors.h>
#include <assent/rpc/conversation_messages.h>

namespace assent::sim {
namespace {

using namespace std::chrono_literals;

check::Number record(check::History& history, const TxId& tx, check::Turn turn) {
  turn.attempt = history.attempts.size();
  history.attempts.push_back({.tx = tx});
  return history.turns.emplace_back(std::move(turn)).attempt;
}

}  // namespace

Correspondent::Correspondent(Stage& stage, const std::string& application, int turns)
    : Player{stage, application, turns} {
  after(stage_.sim.world().about(think_time), &Correspondent::begin_turn);
}

void Correspondent::begin_turn() {
  if (!take_a_turn()) return;
  agent_.mint(while_alive([this](const Result<TxId>& id) {
    if (!id) return after(100ms, &Correspondent::begin_turn);
    attempt_ = new_attempt(*id);
    const correspondence::Choices choices{fmt::format("group{}", stage_.below(stage_.keys)),
                                          1 + stage_.below(3),
                                          stage_.one_in(5),
                                          stage_.any_of<Duration>({0ms, 50ms}),
                                          stage_.one_in(2) ? stage_.any_of(stage_.stores) : "",
                                          stage_.plant == Plant::skipped_message};
    const auto act = stage_.one_in(2) ? correspondence::send : correspondence::receive;
    act(attempt_, choices, while_alive([this, tx = *id](const Result<check::Turn>& turn) {
          if (stage_.one_in(6))
            attempt_->abort({ErrorKind::aborted, "it changed its mind"},
                            client::Attempt::Blame::own);
          const check::Number number = record(stage_.history, tx, turn ? *turn : check::Turn{});
          attempt_->commit({}, while_alive([this, number](const Result<rpc::Verdict>& verdict) {
                             check::Attempt& attempt = stage_.history.attempts[number];
                             attempt.told = verdict->outcome;
                             stage_.say("{} hears that {} is {}", application_, attempt.tx,
                                        boost::describe::enum_to_string(attempt.told, ""));
                             if (attempt.told == Outcome::committed)
                               ++stage_.tally["turns at a queue"];
                             after(think_time, &Correspondent::begin_turn);
                           }));
        }));
  }));
}

void Correspondent::make_queues(Stage& stage, const std::string& application) {
  for (const char* queue : {correspondence::senders, correspondence::receivers})
    value_or_raise(stage.sim.ask(application, rpc::CreateQueue{queue}));
}

void Correspondent::drain(Stage& stage, const std::string& application) {
  Simulation& sim = stage.sim;
  for (const ParkedGroup& parked :
       value_or_raise(sim.ask(application, rpc::ListParked{correspondence::receivers}))) {
    ++stage.tally["path: a group was parked"];
    value_or_raise(sim.ask(application, rpc::Unpark{correspondence::receivers, parked.group}));
  }
  client::Agent& agent = sim.agent(application);
  for (bool has_more = true; has_more;) {
    const auto attempt = std::make_shared<client::Attempt>(
        agent, client::Terms{agent.try_mint().value(), agent.loop().now(), 1min});
    const check::Turn turn = value_or_raise(
        sim.await(sim.start<check::Turn>(application, [&](Callback<check::Turn> done) {
          correspondence::receive(attempt, {.messages = 100}, std::move(done));
        })));
    const auto verdict = sim.await(sim.start<rpc::Verdict>(
        application, [&](Callback<rpc::Verdict> done) { attempt->commit({}, std::move(done)); }));
    stage.history.attempts[record(stage.history, attempt->terms().id, turn)].told =
        verdict->outcome;
    has_more = turn.receives;
  }
  for (const QueueSummary& queue : value_or_raise(sim.ask(application, rpc::ListQueues{}))) {
    if (queue.messages != 0 || queue.bytes != 0 || queue.half_ended != 0 || queue.parked != 0)
      stage.history.leftovers.push_back(
          fmt::format("the queue {} does not count as empty", queue.name));
  }
}

}  // namespace assent::sim
