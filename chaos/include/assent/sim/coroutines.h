#pragma once

#include <list>
#include <memory>
#include <stop_token>

#include <assent/client.h>
#include <assent/sim/simulation.h>

namespace boost::asio {
class io_context;
}

namespace assent::sim {

/// Lets one run of an application use the library's coroutine forms, in simulated time. It must
/// outlive that run. Nothing may block, or wait on an Asio timer.
class Coroutines {
 public:
  Coroutines(Simulation& sim, const std::string& application);
  Coroutines(const Coroutines&) = delete;
  Coroutines& operator=(const Coroutines&) = delete;
  ~Coroutines();

  Client& client() { return client_; }

  /// It is also asked for when the application dies.
  std::stop_source& stop() { return stop_; }

  /// What it throws while the application is alive comes out of the simulation.
  void spawn(Awaitable<> coroutine);

  /// Runs the simulation until it has ended.
  template <class T>
  T await(Awaitable<T> coroutine) {
    client::Returned<T> result;
    bool has_ended = false;
    const auto keep = [&]() -> Awaitable<> {
      if constexpr (std::is_void_v<T>) {
        co_await std::move(coroutine);
      } else {
        T value = co_await std::move(coroutine);
        result.from([&] { return std::move(value); });
      }
      has_ended = true;
    };
    spawn(keep());
    sim_.run_until([&] { return has_ended; }, std::chrono::days{100});
    return result.take();
  }

  Awaitable<> sleep_for(Duration time);

 private:
  Simulation& sim_;
  Machine& machine_;
  Client client_;
  std::stop_source stop_;
  std::unique_ptr<boost::asio::io_context> context_;
  std::list<Callback<>> sleepers_;
};

}  // namespace assent::sim
