// Servers that have fallen behind, as a pause leaves a simulated one.

#include <assent/lease/requests.h>

#include "scenario.h"

namespace assent::sim {
namespace {

class Overload : public testing::Test {
 protected:
  static constexpr std::size_t share = 16;
  static constexpr std::size_t share_under_overload = share / 8;

  void open(std::size_t count) {
    while (waiting.size() < count) {
      Tx& tx = waiting.emplace_back(sim, "app");
      ASSERT_THAT(tx.add("east", to_string(tx.id())), Succeeds());
    }
  }

  Result<rpc::Value> add_when_behind(Duration lag, Tx tx) {
    sim.machine("east").pause_for(lag);
    return tx.add("east", to_string(tx.id()));
  }
  Result<rpc::Value> begin_when_behind(Duration lag) { return add_when_behind(lag, {sim, "app"}); }

  static auto is_shed() { return Fails(ErrorKind::overloaded, "more load than it can carry"); }

  Scenario sim{{"east", "west"}, {.store_max_open = 16 * share}};
  std::vector<Tx> waiting;
};

TEST_F(Overload, ABurstIsWaitedOut) {
  open(share + 1);
  EXPECT_THAT(begin_when_behind(1500ms), Succeeds());
}

TEST_F(Overload, NoOverloadBeginsWithinTheShare) {
  open(share);
  EXPECT_THAT(begin_when_behind(3s), Succeeds());
}

TEST_F(Overload, ItRefusesWheneverItIsBehindUntilTheRefusalsCease) {
  open(share + 1);
  EXPECT_THAT(begin_when_behind(3s), is_shed());
  EXPECT_THAT(begin_when_behind(100ms), is_shed());
  EXPECT_THAT(begin_when_behind(0ms), Succeeds());

  sim.run_for(2s);
  EXPECT_THAT(begin_when_behind(100ms), Succeeds());
}

TEST_F(Overload, TheShareShrinksWhileItLasts) {
  open(share + 1);
  ASSERT_THAT(begin_when_behind(3s), is_shed());
  for (; waiting.size() > share_under_overload + 1; waiting.pop_back()) waiting.back().abort();
  EXPECT_THAT(begin_when_behind(100ms), is_shed());

  waiting.back().abort();
  EXPECT_THAT(begin_when_behind(100ms), Succeeds());
}

TEST_F(Overload, ALoadThatFitsTheWholeShareIsTakenAgainOnceABurstHasGone) {
  open(share + 1);
  ASSERT_THAT(begin_when_behind(3s), is_shed());
  waiting.back().abort();
  const Instant gone = sim.world().now();
  while (sim.world().now() < gone + 4s) ASSERT_THAT(begin_when_behind(500ms), is_shed());

  while (!begin_when_behind(500ms)) ASSERT_LT(sim.world().now(), gone + 6s);
}

TEST_F(Overload, EachRefusalIsAnAbortWithItsOwnCause) {
  client::Agent& agent = sim.agent("app");
  std::map<TxId, std::string> causes;
  for (const char* cause : {"first", "first", "second", "first"})
    agent.refusals().add({causes.emplace(*agent.try_mint(), cause).first->first},
                         {ErrorKind::overloaded, cause});
  ASSERT_THAT(sim.ask("app", rpc::Ping{}), Succeeds());

  for (const auto& [tx, cause] : causes)
    EXPECT_THAT(*sim.ask("onlooker", rpc::AskOutcome{tx}), IsAborted(ErrorKind::overloaded, cause));
}

TEST_F(Overload, ARefusalEndsTheRequestsBehindItToo) {
  open(share + 1);
  Tx tx{sim, "app"};
  sim.machine("east").pause_for(3s);
  const auto first = tx.start_add("east", "a");
  tx.start_add("east", "b");
  ASSERT_THAT(sim.await(first), is_shed());

  for (Tx& each : waiting) each.abort();
  sim.run_for(100ms);
  EXPECT_EQ(sim.open_branches(), 0);
  EXPECT_EQ(sim.outcome(tx.id()), Outcome::aborted);
}

TEST_F(Overload, ItsOwnerHearsOfNoOtherOutcome) {
  Tx tx{sim, "app"};
  client::Agent& agent = sim.agent("app");
  const auto verdict = sim.start<rpc::Verdict>("app", [&](Callback<rpc::Verdict> done) {
    agent.refusals().add({tx.id()}, {ErrorKind::overloaded, "too much"});
    agent.ask(rpc::AskOutcome{tx.id()}, std::move(done));
  });
  EXPECT_THAT(*sim.await(verdict), IsAborted(ErrorKind::overloaded, "too much"));
}

TEST_F(Overload, OnlyItsOwnerCanReportARefusal) {
  Tx tx{sim, "app"};
  ASSERT_THAT(tx.add("east", "n"), Succeeds());
  sim.agent("onlooker").refusals().add({tx.id()}, {ErrorKind::overloaded, "too much"});
  EXPECT_EQ(sim.outcome(tx.id()), Outcome::pending);
  EXPECT_THAT(tx.commit(), IsCommitted());
}

TEST_F(Overload, ARefusalDropsTheWorkOfJoinedServices) {
  open(share + 1);
  Tx tx{sim, "app"};
  Result<Tx> part = tx.invite("onlooker");
  ASSERT_THAT(part->add("west", "n"), Succeeds());
  ASSERT_THAT(add_when_behind(3s, tx), is_shed());

  for (Tx& each : waiting) each.abort();
  sim.run_for(100ms);
  EXPECT_EQ(sim.open_branches(), 0);
}

TEST_F(Overload, ThoseThatAreUnderWayGoOn) {
  open(share + 1);
  Tx elsewhere{sim, "app"};
  ASSERT_THAT(elsewhere.add("west", "n"), Succeeds());

  EXPECT_THAT(add_when_behind(3s, elsewhere), Succeeds());
  EXPECT_THAT(add_when_behind(3s, waiting.front()), Succeeds());
  EXPECT_THAT(elsewhere.commit(), IsCommitted());
}

TEST_F(Overload, ThoseFromElsewhereHaveAShareAndLeaveTheRestTheirs) {
  const auto from_elsewhere = [&] {
    Tx& tx = waiting.emplace_back(sim, "app", 1h);
    EXPECT_THAT(tx.add("west", to_string(tx.id())), Succeeds());
    return add_when_behind(3s, tx);
  };
  while (waiting.size() <= 4 * share) ASSERT_THAT(from_elsewhere(), Succeeds());
  EXPECT_THAT(from_elsewhere(), is_shed());
  EXPECT_THAT(begin_when_behind(3s), Succeeds());

  waiting.front().abort();
  EXPECT_THAT(from_elsewhere(), Succeeds());
}

class BackedUp : public testing::Test {
 protected:
  /// They wait for a commit that has not been asked for, so they say nothing of the server's speed.
  void make_calls_that_wait(std::size_t count) {
    for (std::size_t each = 0; each < count; ++each)
      sim.agent("app").ask(rpc::AskOutcome{open.id(), true}, [](const auto&) {});
  }

  Result<TxId> begin() {
    return sim.await(sim.start<TxId>(
        "app", [this](Callback<TxId> done) { sim.agent("app").mint(std::move(done)); }));
  }

  Result<LeaseResult> lock_a_lease() {
    return sim.await(sim.start<LeaseResult>("app", [this](Callback<LeaseResult> done) {
      std::make_shared<lease::Acquisition>(sim.agent("app"), lease::request_for("key", "me", {}))
          ->start(std::move(done));
    }));
  }

  void SetUp() override { ASSERT_THAT(open.invite("onlooker"), Succeeds()); }

  Scenario sim{{}};
  Tx open{sim, "app"};
};

TEST_F(BackedUp, NothingBeginsUntilTheCoordinatorCatchesUp) {
  sim.machine(coordinator).pause_for(3s);
  make_calls_that_wait(limits::calls_never_backed_up + 1);
  sim.run_for(500ms);
  EXPECT_THAT(begin(), Succeeds());
  sim.run_for(1s);
  EXPECT_THAT(begin(), Fails(ErrorKind::overloaded, "behind with this client's calls"));
  EXPECT_EQ(sim.agent("app").try_mint(), std::nullopt);
  EXPECT_THAT(lock_a_lease(), Fails(ErrorKind::overloaded, "behind with this client's calls"));
  sim.run_for(2s);
  EXPECT_THAT(begin(), Succeeds());
}

TEST_F(BackedUp, ALostConnectionEndsIt) {
  sim.machine(coordinator).pause_for(3s);
  make_calls_that_wait(limits::calls_never_backed_up + 1);
  sim.run_for(2s);
  sim.crash_and_restart(coordinator);
  sim.run_for(2s);
  EXPECT_THAT(begin(), Succeeds());
}

TEST_F(BackedUp, AFewCallsWaitOutAPause) {
  sim.machine(coordinator).pause_for(3s);
  make_calls_that_wait(100);
  sim.run_for(2s);
  EXPECT_THAT(begin(), Succeeds());
}

TEST_F(BackedUp, CallsThatHaveBeenReadMayWait) {
  make_calls_that_wait(2 * limits::calls_never_backed_up);
  sim.run_for(2s);
  EXPECT_THAT(begin(), Succeeds());
}

}  // namespace
}  // namespace assent::sim
