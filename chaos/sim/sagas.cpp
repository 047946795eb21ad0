#include <fmt/format.h>
#include <fmt/ranges.h>

#include <assent/client/together.h>
#include <assent/shapes.h>
#include <assent/sim/sagas.h>
#include <assent/store.h>

namespace assent::sim {
namespace {

using namespace std::chrono_literals;

struct SagaState {
  std::string store;
  std::string side_store;
  std::string lock;
  int rounds = 0;
  bool fails = false;
  int round = 0;
};
BOOST_DESCRIBE_STRUCT(SagaState, (), (store, side_store, lock, rounds, fails, round))

struct Declined : std::runtime_error {
  Declined() : runtime_error{"it was declined"} {}
};

}  // namespace

class Sagas::Parts {
 public:
  Parts(Client& client, std::function<bool(int)> one_in, Mode mode)
      : client_{client}, one_in_{std::move(one_in)}, mode_{mode} {}

 private:
  friend class Sagas;
  using Tx = AsyncTransaction;
  using Id = std::string_view;

  Awaitable<> append(Tx& tx, std::string store, std::string key, std::string word) {
    const Store trails{client_, std::move(store)};
    const Store::Value trail = co_await trails.get_for_update(tx, key);
    const std::string longer = fmt::format("{}{} ", trail.value_or(""), word);
    co_await trails.put(tx, key, longer);
    if (one_in_(8)) throw RetryTransactionException{"by chance", 5ms};
  }

  /// With the round in it, so that a compensation shows which state it saw.
  auto mark(const char* word) {
    return [this, word](Tx& tx, const SagaState& saga, Id id) {
      return append(tx, saga.store, std::string{id}, fmt::format("{}{}", word, saga.round));
    };
  }

  auto mark_aside(const char* word) {
    return [this, word](Tx& tx, const SagaState& saga, Id id) {
      return append(tx, saga.side_store, fmt::format("{}-side", id), word);
    };
  }

  /// Adds to the trail unless the key of the lock is as it should be.
  auto pass_door(const char* was, const char* is) {
    return [this, was, is](Tx& tx, const SagaState& saga, Id id) -> Awaitable<> {
      const Store doors{client_, "east"};
      const Store::Value door = co_await doors.get_for_update(tx, saga.lock);
      if (door.value_or("out") != was) co_await append(tx, saga.store, std::string{id}, "intruder");
      co_await doors.put(tx, saga.lock, is);
    };
  }

  Awaitable<> leak(const SagaState& saga, Id id) {
    if (mode_ == Mode::sound || !one_in_(2)) co_return;
    const auto write = [&](Tx& tx) { return mark("open")(tx, saga, id); };
    co_await client_.async_atomically(write, {.retries = 0});
  }

  Orchestration<SagaState> define_echo() {
    return shapes::atomic("echo", mark_aside("echo"), [this](Tx& tx, SagaState&, Id id) {
      return flows_.publish(tx, "saga", "echoed", id, "");
    });
  }

  Orchestration<SagaState> define_saga() {
    using namespace shapes;
    const auto key = [](const SagaState& saga) { return saga.lock; };
    const auto own_id = [](const SagaState&, Id id) { return std::string{id}; };
    const auto count = [](Tx&, SagaState& saga) -> Awaitable<> { co_return void(++saga.round); };
    return long_running(
               "saga", step("leak", [this](SagaState& saga, Id id) { return leak(saga, id); }),
               atomic("open", mark("open")).compensation(mark("close")),
               lock("lock", key, {.attempts = 1'000'000, .delay = 100ms}),
               atomic("enter", pass_door("out", "in")), atomic("leave", pass_door("in", "out")),
               unlock("unlock", key),
               loop(
                   "rounds", [](const SagaState& saga) { return saga.round < saga.rounds; },
                   atomic("round", count, mark("do")).compensation(mark("undo"))),
               parallel("both",
                        sequence("left", delay("rest", 20ms),
                                 atomic("late", mark("late")).options({.timeout = 3s})),
                        sequence("right",
                                 shapes::start("call", echo_, own_id,
                                               [](const SagaState& s) { return s; }),
                                 atomic("heard", mark_aside("heard"),
                                        receive("hear", event("echoed", own_id),
                                                [](SagaState&, const Message&) {})))),
               step("judge",
                    [](const SagaState& saga) {
                      if (saga.fails) throw Declined{};
                    }))
        .on<Declined>(compensate("undo all"));
  }

  /// Says where it is, unless it has ended or does not exist.
  Awaitable<std::optional<std::string>> settle(std::string name, std::string id, Duration wait) {
    try {
      const Instance instance = co_await flows_.async_await(name, id, wait);
      if (instance.has_ended()) co_return std::nullopt;
      if (instance.status == InstanceStatus::suspended) co_await flows_.async_resume(name, id);
      co_return fmt::format("at {}, after: {}", fmt::join(instance.position, ", "),
                            instance.history.back().text);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::invalid) co_return std::nullopt;
      co_return error.what();
    }
  }

  Client& client_;
  Orchestrations flows_{client_};
  std::function<bool(int)> one_in_;
  Mode mode_;
  Orchestration<SagaState> echo_ = define_echo();
  Orchestration<SagaState> saga_ = define_saga();
};

Sagas::Sagas(Client& client, std::function<bool(int)> one_in, Mode mode)
    : parts_{std::make_unique<Parts>(client, std::move(one_in), mode)} {}

Sagas::~Sagas() = default;

Awaitable<> Sagas::work(std::stop_token stop) {
  return client::together(2, [&parts = *parts_, stop = std::move(stop), is_first = true]() mutable {
    return std::exchange(is_first, false) ? parts.flows_.async_work(parts.saga_, stop, 3)
                                          : parts.flows_.async_work(parts.echo_, stop, 1);
  });
}

Awaitable<> Sagas::start(check::Saga& saga) {
  const SagaState state{saga.store, saga.side_store, saga.lock, saga.rounds, saga.fails};
  const auto start = [&](AsyncTransaction& tx) {
    return parts_->flows_.start(tx, parts_->saga_, saga.id, state);
  };
  try {
    co_await parts_->client_.async_atomically(start, {.timeout = 5s, .retries = 0});
    saga.has_started = true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid) throw;
  }
}

Awaitable<> Sagas::audit(check::Saga& saga, Duration wait) {
  co_await parts_->settle("echo", saga.id, {});
  const std::optional<std::string> place = co_await parts_->settle("saga", saga.id, wait);
  saga.last_seen = place.value_or("");
  if (place) co_return;
  const auto read = [&](AsyncTransaction& tx) -> Awaitable<> {
    const Store store{parts_->client_, saga.store};
    const Store side_store{parts_->client_, saga.side_store};
    const std::string side_key = saga.id + "-side";
    const Store::Value trail = co_await store.get(tx, saga.id);
    const Store::Value side_trail = co_await side_store.get(tx, side_key);
    saga.trail = trail.value_or("") + "/ " + side_trail.value_or("");
  };
  try {
    co_await parts_->client_.async_atomically(read, {.retries = 0});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid) throw;
    saga.trail.reset();
    saga.last_seen = error.what();
  }
}

}  // namespace assent::sim
