#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

namespace assent::bench {

struct Measurement {
  std::int64_t operations = 0;
  double per_second = 0;
  double p50_us = 0;
  double p99_us = 0;
  /// What the slowest of the clients got done.
  std::int64_t fewest_by_a_client = 0;
};

template <class Function>
double microseconds_for(Function function) {
  const auto start = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double, std::micro>{std::chrono::steady_clock::now() - start}
      .count();
}

/// There must be at least one latency. They are left in another order.
inline Measurement summarize(std::int64_t operations, std::chrono::duration<double> elapsed,
                             std::vector<float>& latencies_us) {
  const auto percentile = [&](std::ptrdiff_t percent) {
    const auto place = latencies_us.begin() + (std::ssize(latencies_us) - 1) * percent / 100;
    std::ranges::nth_element(latencies_us, place);
    return *place;
  };
  return {operations, static_cast<double>(operations) / elapsed.count(), percentile(50),
          percentile(99)};
}

/// The round with the median rate.
inline Measurement median(std::vector<Measurement> rounds) {
  std::ranges::sort(rounds, {}, &Measurement::per_second);
  return rounds.at((rounds.size() - 1) / 2);
}

}  // namespace assent::bench
