#include <algorithm>
#include <random>

#include <assent/client/retry.h>
#include <assent/errors.h>
#include <assent/limits.h>
#include <assent/rpc/messages.h>
#include <assent/text.h>

namespace assent::client {

void check(const ScopeOptions& options) {
  value_or_raise(rpc::check_timeout(std::chrono::ceil<rpc::milliseconds>(options.timeout)));
  const auto is_in_range = [](Duration span) {
    return span >= Duration::zero() && span <= limits::timeout;
  };
  if (options.retries < 0 || !is_in_range(options.retry_delay) ||
      !is_in_range(options.resolve_timeout) ||
      !is_in_range(options.lock_timeout.value_or(Duration{}))) {
    raise({ErrorKind::invalid,
           "retries cannot be negative, and each delay and timeout must be from 0 to 24h"});
  }
}

Duration RetryPolicy::after(const std::exception_ptr& thrown, Instant started, Instant now) {
  if (options_.retries == 0) std::rethrow_exception(thrown);
  try {
    std::rethrow_exception(thrown);
  } catch (const DeadlockException&) {
    return after_deadlock(thrown, started, now);
  } catch (const PersistenceException&) {
    return after_abort(thrown, options_.retry_delay);
  } catch (const RetryTransactionException& request) {
    return after_abort(thrown, request.delay().value_or(options_.retry_delay));
  }
}

Duration RetryPolicy::after_abort(const std::exception_ptr& thrown, Duration delay) {
  count_.deadlocked_since.reset();
  if (count_.retries++ < options_.retries) return delay;
  throw RetriesExhausted{fail(ErrorKind::aborted, "the scope aborted {} times; the last: {}",
                              count_.retries, message_of(thrown)),
                         thrown};
}

/// A deadlock is gone as soon as its victim is, so there is little to wait for and no call to count
/// the tries. The jitter keeps two victims from meeting again in step.
Duration RetryPolicy::after_deadlock(const std::exception_ptr& thrown, Instant started,
                                     Instant now) {
  const Instant since = count_.deadlocked_since.value_or(started);
  count_.deadlocked_since = since;
  if (now - since >= options_.timeout) {
    raise(fail(ErrorKind::timeout, "the scope met deadlocks until its timeout of {}; the last: {}",
               text::duration(options_.timeout), message_of(thrown)));
  }
  constexpr int most_milliseconds = 8;
  const int longest = 1000 * std::min(++count_.deadlocks + 1, most_milliseconds);
  std::minstd_rand jitter{static_cast<std::uint32_t>(now.time_since_epoch().count())};
  return std::chrono::microseconds{std::uniform_int_distribution{longest / 4, longest}(jitter)};
}

}  // namespace assent::client
