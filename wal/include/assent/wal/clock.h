#pragma once

#include <chrono>
#include <functional>
#include <string>

#include <assent/wal/log.h>

namespace assent::wal {

/// Time that runs while a log's server does, and owes nothing to the time of day. A restart resumes
/// from a time that had been saved, so whatever is due at a time of this clock can be late, and
/// never early.
class Clock {
 public:
  using Time = std::chrono::microseconds;

  /// It is saved under `key` every few seconds, for as long as `is_needed`.
  Clock(io::Loop& loop, Log& log, std::string key, std::function<bool()> is_needed);

  Time now() const { return at_start_ + std::chrono::floor<Time>(loop_.now() - started_); }
  Instant instant_of(Time time) const { return started_ + (time - at_start_); }

  /// To go with any change that holds a time.
  void save();

 private:
  io::Loop& loop_;
  Log& log_;
  std::string key_;
  std::function<bool()> is_needed_;
  Instant started_;
  Time at_start_{};
  io::Timer next_save_;
};

}  // namespace assent::wal
