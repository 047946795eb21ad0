#pragma once

#include <algorithm>
#include <array>
#include <stdexcept>

#include "workload.h"

namespace assent::bench {

/// Half of a transfer, which takes 1 from a row on side 0 and gives it to a row on side 1.
struct Leg {
  std::size_t side = 0;
  int row = 0;
  int amount = 0;
};

inline std::array<Leg, 2> choose_legs(Random& random, const WorkloadOptions& options) {
  std::uniform_int_distribution any_row{0, options.rows - 1};
  std::array legs{Leg{0, any_row(random), -1}, Leg{1, any_row(random), 1}};
  if (options.both_ways) std::ranges::shuffle(legs, random);
  return legs;
}

inline void check_books(std::int64_t transfers, std::int64_t left, std::int64_t arrived) {
  if (left == transfers && arrived == transfers) return;
  throw std::runtime_error{
      fmt::format("of {} transfers, {} left and {} arrived", transfers, left, arrived)};
}

}  // namespace assent::bench
