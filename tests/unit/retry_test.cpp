#include <assent/client/retry.h>

#include "support/matchers.h"

namespace assent::client {
namespace {

std::exception_ptr thrown_for(ErrorKind kind) {
  return exception_for({kind, "the cause"});
}

const Instant start{1h};

TEST(Retry, TwentyOneTimesTwoSecondsApartAndThenTheLastCause) {
  RetryPolicy policy{{}};
  for (int retry = 1; retry <= 21; ++retry)
    EXPECT_EQ(policy.after(thrown_for(ErrorKind::aborted), start, start), 2s);

  const std::exception_ptr last = thrown_for(ErrorKind::unavailable);
  try {
    policy.after(last, start, start);
    FAIL() << "a 23rd run was allowed";
  } catch (const RetriesExhausted& exhausted) {
    EXPECT_EQ(exhausted.cause(), last);
    EXPECT_STREQ(exhausted.what(), "the scope aborted 22 times; the last: the cause");
  }
}

TEST(Retry, ARequestMayCarryItsOwnDelayForOneRetry) {
  RetryPolicy policy{{.retry_delay = 5s}};
  EXPECT_EQ(
      policy.after(std::make_exception_ptr(RetryTransactionException{"later", 1min}), start, start),
      1min);
  EXPECT_EQ(policy.after(std::make_exception_ptr(RetryTransactionException{}), start, start), 5s);
}

TEST(Retry, NothingElseIsRetried) {
  RetryPolicy policy{{}};
  const auto after = [&](const std::exception_ptr& thrown) { policy.after(thrown, start, start); };
  EXPECT_THROW(after(thrown_for(ErrorKind::timeout)), TimeoutException);
  EXPECT_THROW(after(thrown_for(ErrorKind::invalid)), Error);
  EXPECT_THROW(after(std::make_exception_ptr(OutcomeUnknown{{}, {}})), OutcomeUnknown);
  EXPECT_THROW(after(std::make_exception_ptr(7)), int);
}

TEST(Retry, CanBeTurnedOff) {
  RetryPolicy policy{{.retries = 0}};
  EXPECT_THROW(policy.after(thrown_for(ErrorKind::aborted), start, start), PersistenceException);
}

TEST(Retry, ADeadlocksVictimGoesAgainSoonUntilItsTimeout) {
  RetryPolicy policy{{.timeout = 1s}};
  std::set<Duration> delays;
  Instant now = start;
  for (; now < start + 1s; now += 7ms)
    delays.insert(policy.after(thrown_for(ErrorKind::deadlock), now, now));
  EXPECT_LE(*delays.rbegin(), 8ms);
  EXPECT_GT(delays.size(), 50);
  EXPECT_THROW(policy.after(thrown_for(ErrorKind::deadlock), now, now), TimeoutException);
}

}  // namespace
}  // namespace assent::client
