#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include <assent/check/history.h>
#include <assent/client.h>

namespace assent::sim {

/// The `orchestration` workload, for both kinds of run. A saga takes a lock, loops, forks, waits
/// for another orchestration, and may then fail and compensate. Each of its scopes adds a word to a
/// trail in a store, so the trail shows what took effect, how often, and in what order.
class Sagas {
 public:
  /// `one_in(n)` decides when a scope asks to be retried. A sabotage makes one scope's write in a
  /// transaction of its own.
  enum class Mode : std::uint8_t { sound, sabotaged };
  Sagas(Client& client, std::function<bool(int)> one_in, Mode mode = Mode::sound);
  Sagas(const Sagas&) = delete;
  Sagas& operator=(const Sagas&) = delete;
  ~Sagas();

  Awaitable<> work(std::stop_token stop);

  /// Tries once, and notes in `saga` if it is known to have started.
  Awaitable<> start(check::Saga& saga);

  /// Waits for a while, resuming whatever is suspended, and then notes its trails if it has ended.
  Awaitable<> audit(check::Saga& saga, Duration wait);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace assent::sim
