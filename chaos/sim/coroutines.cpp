#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <assent/sim/coroutines.h>

namespace assent::sim {

Coroutines::Coroutines(Simulation& sim, const std::string& application)
    : sim_{sim},
      machine_{sim.machine(application)},
      client_{sim.agent(application)},
      context_{std::make_unique<boost::asio::io_context>(1)} {
  machine_.after_each_turn([this] {
    if (!machine_.is_alive()) {
      stop_.request_stop();
      for (Callback<>& wake : std::exchange(sleepers_, {}))
        wake(Failure{ErrorKind::invalid, "its process has died"});
    }
    context_->restart();
    context_->poll();
  });
}

Coroutines::~Coroutines() = default;

void Coroutines::spawn(Awaitable<> coroutine) {
  co_spawn(*context_, std::move(coroutine), [this](const std::exception_ptr& thrown) {
    if (thrown && machine_.is_alive()) std::rethrow_exception(thrown);
  });
  machine_.post([] {});
}

Awaitable<> Coroutines::sleep_for(Duration time) {
  return client::await_value<Nothing, void>(machine_, [this, time](Callback<> done) {
    const auto sleeper = sleepers_.insert(sleepers_.end(), std::move(done));
    machine_.schedule(sim_.world().now() + time, [this, sleeper] {
      (*sleeper)({});
      sleepers_.erase(sleeper);
    });
  });
}

}  // namespace assent::sim
