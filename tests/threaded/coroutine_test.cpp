#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>

#include "threaded/embedded.h"

namespace assent {
namespace {

namespace asio = boost::asio;
using namespace asio::experimental::awaitable_operators;

class Coroutines : public Embedded {
 protected:
  void spawn(std::function<Awaitable<>()> coroutine) {
    co_spawn(context, std::move(coroutine), [](const std::exception_ptr& thrown) {
      if (thrown) std::rethrow_exception(thrown);
    });
  }

  void run(std::function<Awaitable<>()> coroutine) {
    spawn(std::move(coroutine));
    context.run();
  }

  asio::io_context context;
};

class Tally final : public Resource {
 public:
  Vote prepare(TxId /*tx*/) override { return Vote::yes; }
  void commit(TxId /*tx*/) override { ++commits; }
  void abort(TxId /*tx*/) override {}
  std::vector<TxId> recover() override { return {}; }

  int commits = 0;
};

TEST_F(Coroutines, EveryOperationWorksAndResumesOnTheCallersExecutor) {
  const auto tally = client.host("tally", Tally{});
  const auto body = [&](AsyncTransaction& tx) -> Awaitable<std::string> {
    co_await east.put(tx, "a", std::string(100, 'x'));
    co_await east.put(tx, "b", "2");
    co_await east.remove(tx, "a");
    EXPECT_EQ(co_await east.add(tx, "b", 1), 3);
    EXPECT_EQ(co_await east.get_for_update(tx, "a"), std::nullopt);
    const Store::Rows rows = co_await east.scan(tx, "", "");
    EXPECT_THAT(rows, ElementsAre(Row{"b", "3"}));
    const int commits = co_await tally.use(tx, [](Tally& resource) { return resource.commits; });
    EXPECT_EQ(commits, 0);
    tx.before_commit([&](AsyncTransaction& same) { return west.put(same, "late", "yes"); });
    EXPECT_TRUE(context.get_executor().running_in_this_thread());
    co_return (co_await east.get(tx, "b")).value();
  };
  run([&]() -> Awaitable<> { EXPECT_EQ(co_await client.async_atomically(body), "3"); });
  EXPECT_EQ(read(west, "late"), "yes");
  EXPECT_EQ(tally->commits, 1);
}

TEST_F(Coroutines, ThousandsAreInFlightOnOneThreadAndRetry) {
  constexpr int count = 2000;
  for (int i = 0; i < count; ++i) {
    spawn([&, i]() -> Awaitable<> {
      int runs = 0;
      co_await client.async_atomically(
          [&](AsyncTransaction& tx) -> Awaitable<> {
            co_await east.add(tx, std::to_string(i % 100), 1);
            if (++runs == 1 && i % 10 == 0) throw RetryTransactionException{};
          },
          briskly);
    });
  }
  context.run();
  EXPECT_EQ(read(east, "0"), std::to_string(count / 100));
}

TEST_F(Coroutines, ScopesDoNotNest) {
  const auto inner = [](AsyncTransaction&) -> Awaitable<> { co_return; };
  const auto outer = [&](AsyncTransaction&) -> Awaitable<> {
    co_await client.async_atomically(inner);
  };
  EXPECT_THAT([&] { run([&] { return client.async_atomically(outer); }); },
              ThrowsSaying<Error>("do not nest"));
}

TEST_F(Coroutines, OperationsOfOneTransactionMayOverlap) {
  run([&]() -> Awaitable<> {
    AsyncTransaction tx = co_await client.async_begin();
    co_await (east.add(tx, "n", 1) && east.add(tx, "n", 1) && west.add(tx, "n", 1));
    const auto part = [&](AsyncTransaction& joined) { return west.add(joined, "n", 1); };
    EXPECT_EQ(co_await client.async_join(tx.token(), part), 2);
    co_await tx.commit();
    EXPECT_EQ(co_await client.async_outcome(tx.id()), Outcome::committed);
  });
  EXPECT_EQ(read(east, "n"), "2");
}

TEST_F(Coroutines, CancellingAWaitAbortsAndFreesItsLocks) {
  Transaction holder = client.begin();
  east.put(holder, "held", "v");
  asio::steady_timer cancel{context, 1h};
  const auto body = [&](AsyncTransaction& tx) -> Awaitable<> {
    co_await west.put(tx, "k", "v");
    cancel.cancel();
    co_await east.get(tx, "held");
  };
  const auto until_cancelled = [&]() -> Awaitable<> {
    boost::system::error_code ignored;
    co_await cancel.async_wait(asio::redirect_error(asio::use_awaitable, ignored));
  };
  run([&]() -> Awaitable<> {
    const auto first = co_await (until_cancelled() || client.async_atomically(body));
    EXPECT_EQ(first.index(), 0);
  });
  EXPECT_EQ(read(west, "k"), std::nullopt);
}

TEST_F(Coroutines, AnAbortAfterTheCommitWasRequestedChangesNothing) {
  run([&]() -> Awaitable<> {
    AsyncTransaction tx = co_await client.async_begin();
    int variable = 1;
    tx.enrol(variable);
    variable = 2;
    co_await east.put(tx, "k", "v");
    asio::post(context, [&] { tx.abort(); });
    co_await tx.commit();
    EXPECT_EQ(variable, 2);
  });
  EXPECT_EQ(read(east, "k"), "v");
}

TEST_F(Coroutines, AContextAndAClientMayBeDestroyedInEitherOrderWithWorkInFlight) {
  Transaction holder = client.begin();
  east.put(holder, "held", "v");
  for (const bool context_goes_first : {true, false}) {
    std::optional<asio::io_context> doomed{std::in_place};
    std::optional<Client> other{server.client()};
    const auto body = [&](AsyncTransaction& tx) -> Awaitable<> {
      const Store mine{*other, "west"};
      const Store contended{*other, "east"};
      co_await mine.put(tx, "k", "v");
      doomed->stop();
      co_await contended.get(tx, "held");
    };
    co_spawn(*doomed, other->async_atomically(body),
             [](const std::exception_ptr&) { ADD_FAILURE(); });
    doomed->run();
    if (context_goes_first) doomed.reset();
    other.reset();
    doomed.reset();
    EXPECT_EQ(read(west, "k"), std::nullopt);
  }
}

}  // namespace
}  // namespace assent
