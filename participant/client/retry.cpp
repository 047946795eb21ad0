#include <algorithm>
#include <random>

#include <assent/client/retry.h>
#include <assent/errors.h>
#include <assent/text.h>

namespace assent::client {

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
  deadlocked_since_.reset();
  if (retries_++ < options_.retries) return delay;
  throw RetriesExhausted{fail(ErrorKind::aborted, "the scope aborted {} times; the last: {}",
                              retries_, message_of(thrown)),
                         thrown};
}

/// A deadlock is gone as soon as its victim is, so there is little to wait for and no call to count
/// the tries. The jitter keeps two victims from meeting again in step.
Duration RetryPolicy::after_deadlock(const std::exception_ptr& thrown, Instant started,
                                     Instant now) {
  const Instant since = deadlocked_since_.value_or(started);
  deadlocked_since_ = since;
  if (now - since >= options_.timeout) {
    raise(fail(ErrorKind::timeout, "the scope met deadlocks until its timeout of {}; the last: {}",
               text::duration(options_.timeout), message_of(thrown)));
  }
  constexpr int most_milliseconds = 8;
  const int longest = 1000 * std::min(++deadlocks_ + 1, most_milliseconds);
  std::minstd_rand jitter{static_cast<std::uint32_t>(now.time_since_epoch().count())};
  return std::chrono::microseconds{std::uniform_int_distribution{longest / 4, longest}(jitter)};
}

}  // namespace assent::client
