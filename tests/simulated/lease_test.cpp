#include <assent/lease/requests.h>

#include "scenario.h"

namespace assent::sim {
namespace {

using client::Access;

const rpc::Work in_tx{std::string{rpc::leases}};

class Leasing : public testing::Test {
 protected:
  Leasing() { sim.add_application("other"); }

  struct Asked {
    std::shared_ptr<lease::Acquisition> request;
    Future<LeaseResult> result;
  };

  Asked ask_for(const std::string& owner, const LeaseOptions& options,
                const std::string& application = "app") {
    const auto request = std::make_shared<lease::Acquisition>(
        sim.agent(application), lease::request_for("key", owner, options));
    return {request, sim.start<LeaseResult>(application, [request](Callback<LeaseResult> done) {
              request->start(std::move(done));
            })};
  }

  LeaseResult try_once(const std::string& owner, Duration duration = 10s) {
    return *sim.await(ask_for(owner, {duration, 1}).result);
  }

  Result<> unlock(const Lease& held, const std::string& application = "app") {
    return sim.await(sim.start<Nothing>(application, [&](Callback<> done) {
      lease::unlock(sim.agent(application), held, std::move(done));
    }));
  }

  Result<Lease> renew(const Lease& held, Duration duration) {
    return sim.await(sim.start<Lease>("app", [&](Callback<Lease> done) {
      lease::renew(sim.agent("app"), held, duration, sim.world().now() + 5s, std::move(done));
    }));
  }

  Result<rpc::LeaseReply> require(Tx& tx, const Lease& held) {
    return sim.await(
        tx.start(rpc::RequireLease{in_tx, held.key, held.owner, held.token}, Access::write));
  }

  Future<rpc::LeaseReply> start_lock(Tx& tx, const std::string& owner) {
    return tx.start(rpc::LockLease{in_tx, "key", owner, 10s, 2, 30s}, Access::write);
  }

  Result<rpc::LeaseReply> unlock(Tx& tx, const Lease& held) {
    return sim.await(
        tx.start(rpc::UnlockLease{in_tx, held.key, held.owner, held.token}, Access::write));
  }

  std::vector<std::string> line() {
    std::vector<std::string> owners;
    const auto claims = sim.ask("onlooker", rpc::ListLeases{});
    for (const LeaseClaim& claim : *claims) owners.push_back(claim.owner);
    return owners;
  }

  void restart() {
    sim.crash_and_restart(coordinator);
    sim.run_for(1s);
  }

  Scenario sim{{"east"}};
};

TEST_F(Leasing, OwnersOnOneConnectionExcludeEachOther) {
  const LeaseResult first = try_once("ann");
  ASSERT_EQ(first.state, LeaseState::finished);
  EXPECT_EQ(try_once("bob").state, LeaseState::timeout);
  EXPECT_THAT(unlock({"key", "bob"}),
              Fails(ErrorKind::lease_lost, "\"bob\" does not hold the lease \"key\""));

  EXPECT_THAT(unlock(first.lease, "other"), Succeeds());
  EXPECT_GT(try_once("bob").lease.token, first.lease.token);
}

TEST_F(Leasing, LockingAgainKeepsTheTokenAndNeverShortensIt) {
  const LeaseResult first = try_once("ann", 10s);
  const LeaseResult again = try_once("ann", 1s);
  EXPECT_EQ(again.lease.token, first.lease.token);
  sim.run_for(9s);
  EXPECT_FALSE(try_once("bob"));
  EXPECT_THAT(unlock(again.lease), Succeeds());
  EXPECT_TRUE(try_once("bob"));
}

TEST_F(Leasing, WaitersAreServedInOrderAndAtOnce) {
  Lease held = try_once("ann").lease;
  std::vector<Asked> waiters;
  for (const char* owner : {"bob", "cat", "dan"}) {
    waiters.push_back(ask_for(owner, {.attempts = 2, .delay = 1h}));
    sim.run_for(10ms);
  }
  EXPECT_THAT(line(), ElementsAre("ann", "bob", "cat", "dan"));
  for (const Asked& next : waiters) {
    const Instant unlocked = sim.world().now();
    ASSERT_THAT(unlock(held), Succeeds());
    held = sim.await(next.result)->lease;
    EXPECT_LT(sim.world().now() - unlocked, 10ms);
  }
}

TEST_F(Leasing, AttemptsAndDelayFixTheWait) {
  try_once("ann");
  const Instant start = sim.world().now();
  EXPECT_EQ(sim.await(ask_for("bob", {.attempts = 4, .delay = 500ms}).result)->state,
            LeaseState::timeout);
  EXPECT_THAT(sim.world().now() - start, AllOf(testing::Ge(1500ms), testing::Lt(1520ms)));
  EXPECT_THAT(line(), ElementsAre("ann"));
}

TEST_F(Leasing, AHolderThatPausesPastItsDurationIsRefusedEverything) {
  const Lease first = try_once("ann", 2s).lease;
  Tx tx{sim, "app"};
  ASSERT_THAT(require(tx, first), Succeeds());
  tx.add_to_each({"east"});

  const LeaseResult second = *sim.await(ask_for("bob", {}, "other").result);
  EXPECT_GE(sim.world().now(), first.valid_until);
  EXPECT_GT(second.lease.token, first.token);
  EXPECT_THAT(tx.commit(), IsAborted(ErrorKind::lease_lost, "does not hold"));
  EXPECT_THAT(renew(first, 10s), Fails(ErrorKind::lease_lost, ""));
  EXPECT_THAT(unlock(first), Fails(ErrorKind::lease_lost, ""));
  EXPECT_THAT(line(), ElementsAre("bob"));
  EXPECT_EQ(sim.value("east"), 0);
}

TEST_F(Leasing, AnOldTokenIsRefusedThoughItsOwnerHasTheKeyAgain) {
  const Lease old = try_once("ann", 1s).lease;
  sim.run_for(2s);
  try_once("ann");
  EXPECT_THAT(unlock(old), Fails(ErrorKind::lease_lost, "with token"));
}

TEST_F(Leasing, ARequestThatIsCancelledAtAnyMomentLeavesTheKeyFree) {
  int granted_first = 0;
  for (int steps = 0; steps < 40; ++steps) {
    const Lease held = try_once("ann", 1h).lease;
    const Asked waiter = ask_for("bob", {1h}, "other");
    sim.run_for(10ms);
    const auto unlocked = sim.start<Nothing>(
        "app", [&](Callback<> done) { lease::unlock(sim.agent("app"), held, std::move(done)); });
    for (int step = 0; step < steps && !*waiter.result; ++step) sim.step();
    granted_first += *waiter.result ? 1 : 0;
    sim.machine("other").post([&] { waiter.request->cancel(); });
    if (steps % 3 == 0) sim.network().reset("other");
    sim.run_for(1s);
    ASSERT_THAT(line(), IsEmpty()) << steps;
  }
  EXPECT_THAT(granted_first, AllOf(testing::Gt(0), testing::Lt(40)));
}

TEST_F(Leasing, CancellingASecondRequestLeavesWhatTheOwnerHad) {
  try_once("ann");
  const Asked again = ask_for("ann", {});
  ASSERT_TRUE(*sim.await(again.result));
  sim.machine("app").post([&] { again.request->cancel(); });
  sim.run_for(1s);
  EXPECT_THAT(line(), ElementsAre("ann"));
}

TEST_F(Leasing, ALostReplyOrACrashAtAnyMomentIsHarmless) {
  std::int64_t last_token = 0;
  for (int steps = 0; steps < 24; ++steps) {
    const auto disturb = [&] {
      for (int step = 0; step < steps / 2; ++step) sim.step();
      steps % 2 == 0 ? sim.network().reset("app") : sim.crash_and_restart(coordinator);
    };
    const Asked asked = ask_for("ann", {1h, 1});
    disturb();
    const LeaseResult result = *sim.await(asked.result);
    ASSERT_TRUE(result);
    EXPECT_GT(result.lease.token, std::exchange(last_token, result.lease.token));

    const auto unlocked = sim.start<Nothing>("app", [&](Callback<> done) {
      lease::unlock(sim.agent("app"), result.lease, std::move(done));
    });
    disturb();
    EXPECT_THAT(sim.await(unlocked), Succeeds());
    sim.run_for(1s);
    ASSERT_THAT(line(), IsEmpty());
  }
}

TEST_F(Leasing, AnUnlockThatWasGivenUpCannotArriveAfterTheOwnerHasLockedAgain) {
  const Lease held = try_once("ann", 1h).lease;
  // The client gives the connection up while the server is still hearing from it.
  sim.network().block(coordinator, "app");
  sim.run_for(7s);
  sim.network().set_latency("app", 8s);
  sim.agent("app").coordinator().call(rpc::UnlockLease{{}, held.key, held.owner, held.token},
                                      [](const auto&) {});
  sim.run_for(10ms);
  sim.network().set_latency("app", std::nullopt);
  sim.run_until([&] { return sim.agent("app").coordinator().welcome() == nullptr; });
  sim.network().unblock_all();

  EXPECT_EQ(try_once("ann", 1h).lease.token, held.token);
  sim.run_for(1min);
  EXPECT_THAT(line(), ElementsAre("ann"));
}

TEST_F(Leasing, ARestartNeverShortensALeaseNorKeepsItForEver) {
  const Lease held = try_once("ann", 60s).lease;
  const Asked waiter = ask_for("bob", {.attempts = 2, .delay = 10min}, "other");
  for (int restarts = 0; restarts < 4; ++restarts) {
    sim.run_for(12s);
    sim.machine(coordinator).move_clocks({}, restarts % 2 == 0 ? 1h : -1h);
    restart();
  }
  EXPECT_GT(sim.await(waiter.result)->lease.token, held.token);
  EXPECT_THAT(sim.world().now() - held.valid_until, AllOf(testing::Ge(0s), testing::Le(4 * 5s)));
}

TEST_F(Leasing, ALeaseEndsThoughTheServerKeepsRestarting) {
  try_once("ann", 3s);
  for (int restarts = 0; restarts < 4; ++restarts) {
    sim.run_for(2s);
    restart();
  }
  EXPECT_TRUE(try_once("bob"));
}

TEST_F(Leasing, AWaiterWhoseProcessDiesLeavesTheLine) {
  try_once("ann");
  ask_for("bob", {}, "other");
  sim.run_for(10ms);
  sim.crash("other");
  sim.run_for(10ms);
  EXPECT_THAT(line(), ElementsAre("ann"));
}

TEST_F(Leasing, AnUnusedKeyCostsNothing) {
  ASSERT_THAT(unlock(try_once("ann").lease), Succeeds());
  try_once("bob", 1s);
  sim.run_for(2s);
  EXPECT_EQ(sim.storage(coordinator).bytes_under("l"), 0);
}

TEST_F(Leasing, AKeyPassesOnOnlyOnceACommitUnderItIsApplied) {
  Notebook notebook{.commits_to_refuse = 1000};
  sim.add_application("keeper", [&](client::Agent& agent) { notebook.host(agent, "notes"); });
  const Lease held = try_once("ann", 1s).lease;
  Tx tx{sim, "keeper"};
  ASSERT_THAT(require(tx, held), Succeeds());
  ASSERT_THAT(tx.write("notes", notebook), Succeeds());
  tx.start_commit();
  const Asked next = ask_for("bob", {.attempts = 2, .delay = 1h}, "other");
  sim.run_for(3s);
  restart();
  sim.run_for(3s);
  EXPECT_FALSE(*next.result);
  EXPECT_THAT(line(), ElementsAre("ann", "bob"));

  notebook.commits_to_refuse = 0;
  EXPECT_TRUE(*sim.await(next.result));
  EXPECT_THAT(notebook.committed, ElementsAre(tx.id()));
}

TEST_F(Leasing, ALockInATransactionLastsOnlyIfThatCommits) {
  Tx aborted{sim, "app"};
  ASSERT_THAT(sim.await(start_lock(aborted, "ann")), Succeeds());
  EXPECT_FALSE(try_once("bob"));
  aborted.abort();
  sim.run_for(10ms);
  EXPECT_THAT(line(), IsEmpty());

  Tx lost{sim, "app"};
  const std::int64_t token = sim.await(start_lock(lost, "ann"))->token;
  restart();
  EXPECT_THAT(line(), IsEmpty());

  Tx committed{sim, "app"};
  EXPECT_GT(sim.await(start_lock(committed, "ann"))->token, token);
  committed.add_to_each({"east"});
  ASSERT_THAT(committed.commit(), IsCommitted());
  restart();
  EXPECT_THAT(line(), ElementsAre("ann"));

  Tx again{sim, "app"};
  ASSERT_THAT(sim.await(start_lock(again, "ann")), Succeeds());
  again.abort();
  sim.run_for(10ms);
  EXPECT_THAT(line(), ElementsAre("ann"));
}

TEST_F(Leasing, AnUnlockInATransactionHappensOnlyIfThatCommits) {
  const Lease held = try_once("ann", 1h).lease;
  Tx aborted{sim, "app"};
  ASSERT_THAT(unlock(aborted, held), Succeeds());
  EXPECT_FALSE(try_once("bob"));
  aborted.abort();
  EXPECT_FALSE(try_once("bob"));

  Tx committed{sim, "app"};
  ASSERT_THAT(unlock(committed, held), Succeeds());
  ASSERT_THAT(committed.commit(), IsCommitted());
  EXPECT_TRUE(try_once("bob"));
  sim.expect_nothing_left();
}

TEST_F(Leasing, AnOwnerThatLocksWhileItsUnlockCommitsGetsANewLease) {
  const Lease held = try_once("ann", 1h).lease;
  Tx tx{sim, "app"};
  ASSERT_THAT(unlock(tx, held), Succeeds());
  tx.add_to_each({"east"});
  sim.machine("east").pause_for(1s);
  tx.start_commit();
  sim.run_for(100ms);
  EXPECT_GT(sim.await(ask_for("ann", {}).result)->lease.token, held.token);
  sim.run_for(1s);
  EXPECT_THAT(line(), ElementsAre("ann"));
}

TEST_F(Leasing, ATransactionThatEndsLeavesTheLine) {
  try_once("ann");
  Tx tx{sim, "app", 1s};
  EXPECT_THAT(sim.await(start_lock(tx, "bob")), Fails(ErrorKind::timeout, ""));
  sim.run_for(10ms);
  EXPECT_THAT(line(), ElementsAre("ann"));
  sim.expect_nothing_left();
}

TEST_F(Leasing, TheServerRefusesBadRequests) {
  const auto lock = [&](const rpc::LockLease& call) { return sim.ask("app", call); };
  EXPECT_THAT(lock({{}, "", "ann", 1s}), Fails(ErrorKind::invalid, "key cannot be empty"));
  EXPECT_THAT(lock({{}, "key", "", 1s}), Fails(ErrorKind::invalid, "owner cannot be empty"));
  EXPECT_THAT(lock({{}, std::string(5000, 'k'), "ann", 1s}),
              Fails(ErrorKind::invalid, "over the limit"));
  for (const auto duration : {0ms, -1ms, rpc::milliseconds::max()})
    EXPECT_THAT(lock({{}, "key", "ann", duration}),
                Fails(ErrorKind::invalid, "from 1ms to 366 days"));
  EXPECT_THAT(lock({{}, "key", "ann", 1s, 0}), Fails(ErrorKind::invalid, "attempts must be 1"));
  EXPECT_THAT(lock({{}, "key", "ann", 1s, 2, -1ms}),
              Fails(ErrorKind::invalid, "cannot be negative"));
  EXPECT_THAT(lock({{}, "key", "ann", 1s, 2'000'000'000, 1h}),
              Fails(ErrorKind::invalid, "a wait of over 366 days"));
  EXPECT_THAT(line(), IsEmpty());
}

}  // namespace
}  // namespace assent::sim
