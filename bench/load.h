#pragma once

#include <cstdint>
#include <vector>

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

struct Measurement {
  std::int64_t operations = 0;
  double per_second = 0;
  double p50_us = 0;
  double p99_us = 0;
  /// What the slowest of the clients got done.
  std::int64_t fewest_by_a_client = 0;
};

/// Runs operations back to back for `time`, and then lets those in flight finish.
Measurement measure(Workload& workload, const Load& load, Duration time);

/// Runs `make(0)` to `make(count - 1)` together on this thread, and throws what any of them throws.
void run_coroutines(int count, absl::FunctionRef<Awaitable<>(int)> make);

/// The round with the median rate.
Measurement median(std::vector<Measurement> rounds);

}  // namespace assent::bench
