#include <assent/host/shedder.h>

namespace assent::host {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_burst = 2s;
constexpr Duration lag_under_overload = 10ms;
/// An overload is over after this long with no refusal.
constexpr Duration calm = 1s;

}  // namespace

Shedder::Shedder(io::Loop& loop, const std::string& resource, std::size_t max_open)
    : loop_{loop},
      fresh_{max_open / 16},
      under_way_{max_open / 4},
      reason_{fail(ErrorKind::overloaded, "\"{}\" has more load than it can carry; try again later",
                   resource)} {}

bool Shedder::should_refuse(Arrival arrival) {
  const Share& share = share_of(arrival);
  const Duration lag = loop_.time_behind();
  if (share.open <= share.size || lag <= lag_under_overload) return false;
  return lag > longest_burst || loop_.now() < overloaded_until_;
}

const Failure& Shedder::refuse() {
  overloaded_until_ = loop_.now() + calm;
  return reason_;
}

}  // namespace assent::host
