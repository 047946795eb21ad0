#pragma once

#include <cstdint>
#include <vector>

#include "measurement.h"
#include "workload.h"

namespace assent::bench {

struct Load {
  enum class Style : std::uint8_t {
    /// Blocking threads.
    clients,
    /// Coroutines on one thread.
    in_flight,
  };

  Style style = Style::clients;
  int count = 1;
};

/// Runs operations back to back for `time`, and then lets those in flight finish.
Measurement measure(Workload& workload, const Load& load, Duration time);

/// Runs `make(0)` to `make(count - 1)` together on this thread, and throws what any of them throws.
void run_coroutines(int count, absl::FunctionRef<Awaitable<>(int)> make);

/// The `locks` workload.
Measurement measure_lock_manager(Duration time);

}  // namespace assent::bench
