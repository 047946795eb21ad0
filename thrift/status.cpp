#include <algorithm>

#include <assent/status.h>

namespace assent {

std::string_view version() {
  return ASSENT_VERSION;
}

Histogram::Histogram()
    : bounds_us{100,  150,    250,    400,    650,     1000,    1500,      2500,      4000,
                6500, 10'000, 25'000, 50'000, 100'000, 250'000, 1'000'000, 2'500'000, 10'000'000},
      counts(bounds_us.size() + 1) {}

void Histogram::add(Duration time) {
  const auto rounded = std::chrono::round<std::chrono::microseconds>(time);
  const auto bound = std::ranges::lower_bound(bounds_us, rounded.count());
  ++counts[static_cast<std::size_t>(bound - bounds_us.begin())];
  sum += rounded;
}

}  // namespace assent
