#include <algorithm>

#include <assent/wal/clock.h>
#include <assent/wal/stored.h>

namespace assent::wal {
namespace {

/// The most that a restart sets it back.
constexpr std::chrono::seconds longest_interval{5};
constexpr std::chrono::milliseconds shortest_interval{100};

}  // namespace

Clock::Clock(io::Loop& loop, Log& log, std::string key, std::function<bool()> is_needed)
    : loop_{loop},
      log_{log},
      key_{std::move(key)},
      is_needed_{std::move(is_needed)},
      started_{loop.now()},
      at_start_{read_number(log.get(key_))},
      next_save_{loop, [this] {
                   if (is_needed_()) save();
                 }} {
  next_save_.after(shortest_interval);
}

void Clock::save() {
  log_.put(key_, stored_number(now().count()));
  if (next_save_.is_set()) return;
  // Half of a short run counts, so time passes even on a server that keeps restarting.
  next_save_.after(
      std::clamp<Duration>(loop_.now() - started_, shortest_interval, longest_interval));
}

}  // namespace assent::wal
