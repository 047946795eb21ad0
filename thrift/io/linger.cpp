#include "linger.h"

#include <algorithm>
#include <thread>
#include <utility>

#include <assent/types.h>

namespace assent::io {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration linger = 250us;
/// A thread that works for this long at a stretch has batches that dwarf the cost of a wake-up.
constexpr Duration busy = 200us;
/// About a scheduler's time slice: whoever keeps the core this long is not waiting for us.
constexpr Duration crowded = 2ms;
constexpr Duration shortest_break = 5ms;
constexpr Duration longest_break = 5s;
/// After this many long waits in a row, the thread is idle.
constexpr int idle = 2;

class Habit {
 public:
  void wait(absl::FunctionRef<bool()> is_ready, absl::FunctionRef<void()> sleep) {
    const Instant start = Clock::now();
    if (start - woke_ > busy) break_until_ = std::max(break_until_, start + shortest_break);
    if (long_waits_ == idle || start < break_until_ || !lingers(start, is_ready)) sleep();
    woke_ = Clock::now();
    long_waits_ = woke_ - start < 2 * linger ? 0 : std::min(long_waits_ + 1, idle);
  }

 private:
  bool lingers(Instant start, absl::FunctionRef<bool()> is_ready) {
    for (Instant now = start; now - start < linger;) {
      std::this_thread::yield();
      const Instant offered = std::exchange(now, Clock::now());
      if (now - offered > crowded) take_a_break(now);
      if (now - offered > busy) break_until_ = std::max(break_until_, now + shortest_break);
      if (is_ready()) return true;
    }
    return false;
  }

  /// Each break is longer than the last, if the crowd was still there when that one ended.
  void take_a_break(Instant now) {
    const bool is_same_crowd = now - break_until_ < 10 * crowded;
    break_ = is_same_crowd ? std::min(4 * break_, longest_break) : shortest_break;
    break_until_ = now + break_;
  }

  Instant woke_;
  int long_waits_ = 0;
  Duration break_ = shortest_break;
  Instant break_until_;
};

}  // namespace

void linger_or_sleep(absl::FunctionRef<bool()> is_ready, absl::FunctionRef<void()> sleep) {
  thread_local Habit habit;
  if (!is_ready()) habit.wait(is_ready, sleep);
}

}  // namespace assent::io
