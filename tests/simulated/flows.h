#pragma once

#include <list>

#include <assent/conversations.h>
#include <assent/shapes.h>
#include <assent/sim/coroutines.h>
#include <assent/store.h>

#include "scenario.h"

namespace assent::sim {

struct Trip {
  int round = 0;
  std::string key;
  std::vector<std::string> heard;
};
BOOST_DESCRIBE_STRUCT(Trip, (), (round, key, heard))

/// A coordinator, the store "east", a process of workers, and one for callers and operators.
class Flows : public testing::Test {
 protected:
  using Tx = AsyncTransaction;

  Flows() {
    sim.add_application("caller");
    caller.emplace(sim, "caller");
    sim.add_application("worker", [this](client::Agent& /*agent*/) {
      Coroutines& process = workers.emplace_back(sim, "worker");
      for (const Orchestration<Trip>& each : deployed)
        process.spawn(
            Orchestrations{process.client()}.async_work(each, process.stop().get_token(), 3));
    });
  }

  /// Kills the workers, and starts others with this code.
  void deploy(std::vector<Orchestration<Trip>> code) {
    sim.crash("worker");
    deployed = std::move(code);
    sim.restart("worker");
  }

  template <class Body>
  auto transact(const Body& body) {
    return caller->await(caller->client().async_atomically(body));
  }

  bool start(const std::string& id, const Trip& state = {}) {
    return transact([&](Tx& tx) { return flows().start(tx, deployed.front(), id, state); });
  }

  void publish(const std::string& type, const std::string& key, const std::string& body) {
    transact([&](Tx& tx) { return flows().publish(tx, deployed.front().name(), type, key, body); });
  }

  Instance await(const std::string& id, Duration wait = 10min) {
    return caller->await(flows().async_await(deployed.front().name(), id, wait));
  }

  Instance run(const Orchestration<Trip>& code, const Trip& state = {}) {
    deploy({code});
    start("1", state);
    return await("1");
  }

  Instance resume(const std::string& id) {
    EXPECT_TRUE(caller->await(flows().async_resume(deployed.front().name(), id)));
    return await(id);
  }

  static Trip state_of(const Instance& instance) { return Orchestration<Trip>::state_of(instance); }

  /// The work of an atomic scope: adds a word and the round to the trail.
  auto mark(const char* word) {
    return [this, word](Tx& tx, const Trip& trip) -> Awaitable<> {
      const Store east{workers.back().client(), "east"};
      const Store::Value trail = co_await east.get_for_update(tx, "trail");
      const std::string longer = fmt::format("{}{}{} ", trail.value_or(""), word, trip.round);
      co_await east.put(tx, "trail", longer);
    };
  }

  std::string trail() {
    const Store east{caller->client(), "east"};
    return transact([&](Tx& tx) { return east.get(tx, "trail"); }).value_or("");
  }

  static auto next_round() {
    return [](Tx& /*tx*/, Trip& trip) -> Awaitable<> { co_return void(++trip.round); };
  }
  static auto key() {
    return [](const Trip& trip) { return trip.key; };
  }
  static auto hear() {
    return [](Trip& trip, const Message& message) { trip.heard.push_back(message.body); };
  }
  static auto choke() {
    return [](Trip& /*trip*/) { throw std::range_error{"it choked"}; };
  }

  Orchestrations flows() { return Orchestrations{caller->client()}; }

  std::vector<Orchestration<Trip>> deployed;
  std::list<Coroutines> workers;
  std::optional<Coroutines> caller;
  /// Last, since its applications use the rest as they die.
  Simulation sim{{"east"}};
};

}  // namespace assent::sim
