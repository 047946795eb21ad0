#pragma once

#include <chrono>
#include <exception>
#include <optional>

#include <assent/options.h>

namespace assent::client {

/// Decides whether an atomic scope runs again, and when.
class RetryPolicy {
 public:
  explicit RetryPolicy(const ScopeOptions& options) : options_{options} {}

  /// Given what ended a run that began at `started`, returns the delay before the next one, or
  /// throws what the caller should see.
  Duration after(const std::exception_ptr& thrown, Instant started, Instant now);

  /// Runs that follow a deadlock share one timeout, counted from here.
  std::optional<Instant> deadlocked_since() const { return deadlocked_since_; }

 private:
  Duration after_abort(const std::exception_ptr& thrown, Duration delay);
  Duration after_deadlock(const std::exception_ptr& thrown, Instant started, Instant now);

  ScopeOptions options_;
  int retries_ = 0;
  int deadlocks_ = 0;
  /// When the first of the current row of deadlocked runs began.
  std::optional<Instant> deadlocked_since_;
};

}  // namespace assent::client
