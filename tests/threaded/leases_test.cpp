#include <future>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <assent/leases.h>

#include "embedded.h"

namespace assent {
namespace {

namespace asio = boost::asio;

class LeaseHandle : public Embedded {
 protected:
  Leases leases{client};
};

TEST_F(LeaseHandle, ThreadsTakeTurns) {
  std::atomic<int> inside = 0;
  std::atomic<std::int64_t> last_token = 0;
  const auto work = [&] {
    for (int turn = 0; turn < 50; ++turn) {
      const LeaseResult locked = leases.lock("key", Leases::new_owner());
      ASSERT_TRUE(locked);
      EXPECT_EQ(++inside, 1);
      EXPECT_GT(locked.lease.token, last_token.exchange(locked.lease.token));
      --inside;
      leases.unlock(locked.lease);
    }
  };
  const std::array threads{std::jthread{work}, std::jthread{work}, std::jthread{work}};
}

TEST_F(LeaseHandle, ARenewalKeepsALeaseUntilItIsDestroyed) {
  const Lease lease = leases.lock("key", "ann", {.max_duration = 2s}).lease;
  {
    const Renewal renewal = leases.keep(lease, 2s);
    EXPECT_FALSE(leases.lock("key", "bob", {.attempts = 4}));
    EXPECT_FALSE(renewal.is_lost());
  }
  EXPECT_TRUE(leases.lock("key", "bob"));
  EXPECT_THROW(leases.keep(lease, 2s), LeaseLost);
}

TEST_F(LeaseHandle, ARenewalSignalsWhenAnOperatorBreaksTheLease) {
  const Renewal renewal = leases.keep(leases.lock("key", "ann", {.max_duration = 1s}).lease, 1s);
  std::promise<void> signalled;
  const std::stop_callback on_lost{renewal.lost(), [&] { signalled.set_value(); }};
  leases.break_open("key", "a test");
  EXPECT_EQ(signalled.get_future().wait_for(30s), std::future_status::ready);
  EXPECT_TRUE(renewal.is_lost());
  EXPECT_THAT([&] { leases.break_open("key", ""); }, ThrowsSaying<Error>("no one holds"));
}

TEST_F(LeaseHandle, AndWhenTheServerCannotBeReachedInTime) {
  std::optional<Server> own{std::in_place, scratch / "own"};
  Client user = own->client();
  const Leases theirs{user};
  const Renewal renewal = theirs.keep(theirs.lock("key", "ann", {.max_duration = 1s}).lease, 1s);
  own.reset();
  EXPECT_TRUE(eventually([&] { return renewal.lost().stop_requested(); }));
}

TEST_F(LeaseHandle, AScopeWhoseLeaseIsLostIsNotRetried) {
  const Lease lease = leases.lock("key", "ann").lease;
  int runs = 0;
  const auto body = [&](Transaction& tx) {
    ++runs;
    leases.require(tx, lease);
    east.put(tx, "k", "v");
    leases.break_open("key", "");
  };
  EXPECT_THROW(client.atomically(body, briskly), LeaseLost);
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(read(east, "k"), std::nullopt);
}

TEST_F(LeaseHandle, RunningOutOfAttemptsDoesNotDoomATransaction) {
  leases.lock("key", "ann");
  client.atomically(
      [&](Transaction& tx) {
        EXPECT_EQ(leases.lock(tx, "key", "bob", {.attempts = 1}).state, LeaseState::timeout);
        east.put(tx, "k", "v");
      },
      once);
  EXPECT_EQ(read(east, "k"), "v");
}

TEST_F(LeaseHandle, ACoroutineCanDoItAll) {
  const auto work = [&]() -> Awaitable<> {
    const LeaseResult locked = co_await leases.async_lock("key", "ann", {.max_duration = 10s});
    const Lease renewed = co_await leases.async_renew(locked.lease, 1h);
    EXPECT_GT(renewed.valid_until, locked.lease.valid_until + 30min);
    const Renewal renewal = co_await leases.async_keep(renewed, 1h);
    Lease next;
    co_await client.async_atomically([&](AsyncTransaction& tx) -> Awaitable<> {
      co_await leases.require(tx, renewed);
      next = (co_await leases.lock(tx, "next", "ann")).lease;
      co_await leases.unlock(tx, renewed);
    });
    co_await leases.async_unlock(next);
  };
  asio::io_context context;
  auto done = co_spawn(context, work, asio::use_future);
  context.run();
  done.get();
  EXPECT_TRUE(eventually([&] { return leases.list().empty(); }));
}

TEST_F(LeaseHandle, ACancelledCoroutineEitherHasItsLeaseOrLeavesTheKeyFree) {
  for (int round = 0; round < 100; ++round) {
    const Lease held = leases.lock("key", "ann", {.max_duration = 1h}).lease;
    asio::io_context context;
    asio::cancellation_signal cancel;
    std::optional<Lease> won;
    co_spawn(context, leases.async_lock("key", "bob", {.max_duration = 1h}),
             asio::bind_cancellation_slot(
                 cancel.slot(), [&](const std::exception_ptr& thrown, const LeaseResult& result) {
                   if (!thrown) won = result.lease;
                 }));
    context.poll();
    const std::jthread unlocking{[&] { leases.unlock(held); }};
    context.run_for(round * 5us);
    cancel.emit(asio::cancellation_type::terminal);
    context.run();
    if (won) leases.unlock(*won);
    ASSERT_TRUE(eventually([&] { return leases.list().empty(); }));
  }
}

TEST_F(LeaseHandle, ALongListComesInPages) {
  client.atomically([&](Transaction& tx) {
    for (int key = 0; key < 2500; ++key)
      leases.lock(tx, std::to_string(key), "ann", {.max_duration = 1h});
  });
  EXPECT_EQ(leases.list().size(), 2500);
}

}  // namespace
}  // namespace assent
