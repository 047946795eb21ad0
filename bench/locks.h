#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "measurement.h"

namespace assent::bench {

/// The `locks` workload, for either side: `lock(key)` takes an exclusive lock on a new 16-byte key,
/// and `release()` frees the last ten. One lock is too quick to time, so latencies are of a
/// thousand.
template <class Lock, class Release>
Measurement measure_locks(std::chrono::nanoseconds time, Lock lock, Release release) {
  using Clock = std::chrono::steady_clock;
  constexpr int locks_per_owner = 10;
  constexpr int locks_per_lap = 1000;

  std::array<char, 16> key{"account-"};
  std::uint64_t number = 0;
  std::vector<float> latencies_us;
  const Clock::time_point start = Clock::now();
  Clock::time_point now = start;
  while (now - start < time) {
    for (int count = 1; count <= locks_per_lap; ++count) {
      number = number * 6364136223846793005U + 1;
      std::memcpy(&key[key.size() - sizeof number], &number, sizeof number);
      lock(std::string_view{key.data(), key.size()});
      if (count % locks_per_owner == 0) release();
    }
    const Clock::time_point before = std::exchange(now, Clock::now());
    latencies_us.push_back(std::chrono::duration<float, std::micro>{now - before}.count() /
                           locks_per_lap);
  }
  const std::int64_t operations = std::ssize(latencies_us) * locks_per_lap;
  return summarize(operations, now - start, latencies_us);
}

}  // namespace assent::bench
