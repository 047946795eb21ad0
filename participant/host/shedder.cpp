#include <assent/host/shedder.h>
#include <assent/logging.h>

namespace assent::host {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_burst = 2s;
constexpr Duration lag_under_overload = 10ms;
/// An overload is over after this long with no refusal.
constexpr Duration calm = 1s;

// What the limit on open transactions is divided by, to give each share.
constexpr std::size_t fresh_divisor = 16;
constexpr std::size_t under_way_divisor = 4;
/// A share that is overrun is cut by this, and the wait for each reply with it. Only for a time, or
/// a load that fitted the whole share would keep the overload going for ever.
constexpr std::size_t cut_divisor = 8;
constexpr Duration time_cut = 5s;

}  // namespace

Shedder::Shedder(io::Loop& loop, const std::string& resource, std::size_t max_open)
    : loop_{loop},
      fresh_{max_open / fresh_divisor},
      under_way_{max_open / under_way_divisor},
      reason_{fail(ErrorKind::overloaded, "\"{}\" has more load than it can carry; try again later",
                   resource)} {}

bool Shedder::should_refuse(Arrival arrival) {
  const Share& share = share_of(arrival);
  const Duration lag = loop_.time_behind();
  if (lag <= lag_under_overload || share.open <= share.size / cut_divisor) return false;
  const Instant now = loop_.now();
  if (now >= overloaded_until_) return share.is_overrun() && lag > longest_burst;
  return share.is_overrun() || now < share.cut_until;
}

const Failure& Shedder::refuse(Arrival arrival) {
  const Instant now = loop_.now();
  if (Share& share = share_of(arrival); share.is_overrun()) share.cut_until = now + time_cut;
  if (now >= overloaded_until_) logging::warn("refusing new transactions: {}", reason_.message);
  overloaded_until_ = now + calm;
  return reason_;
}

}  // namespace assent::host
