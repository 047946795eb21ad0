#pragma once

#include <chrono>
#include <exception>
#include <optional>

#include <assent/options.h>

namespace assent::client {

/// Throws unless each option is in range.
void check(const ScopeOptions& options);

/// Decides whether an atomic scope runs again, and when.
class RetryPolicy {
 public:
  /// All that it remembers between runs.
  struct Count {
    int retries = 0;
    int deadlocks = 0;
    /// When the first of the current row of deadlocked runs began.
    std::optional<Instant> deadlocked_since;
  };

  RetryPolicy(const ScopeOptions& options, const Count& count) : options_{options}, count_{count} {}
  explicit RetryPolicy(const ScopeOptions& options) : options_{options} {}

  const Count& count() const { return count_; }

  /// Given what ended a run that began at `started`, returns the delay before the next one, or
  /// throws what the caller should see.
  Duration after(const std::exception_ptr& thrown, Instant started, Instant now);

  /// Runs that follow a deadlock share one timeout, counted from here.
  std::optional<Instant> deadlocked_since() const { return count_.deadlocked_since; }

 private:
  Duration after_abort(const std::exception_ptr& thrown, Duration delay);
  Duration after_deadlock(const std::exception_ptr& thrown, Instant started, Instant now);

  ScopeOptions options_;
  Count count_;
};

}  // namespace assent::client
