#include "simulated/scenario.h"

namespace assent::sim {
namespace {

class Failover : public testing::Test {
 protected:
  static constexpr std::int64_t kept_bytes = 20'000;

  std::string leader() {
    sim.run_until([&] { return sim.leaders().size() == 1; });
    return sim.leaders().front();
  }

  std::vector<std::string> followers() {
    std::vector<std::string> others = sim.nodes();
    std::erase(others, leader());
    return others;
  }

  void commit(int times = 1) {
    for (int count = 0; count < times; ++count) {
      Tx tx{sim, "app"};
      tx.add_to_each({"main", "east"});
      ASSERT_THAT(tx.commit(), IsCommitted());
    }
  }

  void expect_total(std::int64_t total) {
    EXPECT_EQ(sim.value("main"), total);
    EXPECT_EQ(sim.value("east"), total);
    sim.expect_nothing_left();
  }

  /// That compression cannot shrink.
  std::string noise(std::size_t size) {
    std::string bytes(size, '\0');
    for (char& each : bytes) each = static_cast<char>(sim.world().random());
    return bytes;
  }

  Scenario sim{{"east"}, {.group = {"a", "b", "c"}, .kept_bytes = kept_bytes}};
};

TEST_F(Failover, ServiceResumesWithinFiveSecondsWithAllThatWasAcknowledged) {
  commit(3);
  sim.crash(leader());
  const Instant died = sim.world().now();
  sim.run_for(10ms);
  commit();
  EXPECT_LT(sim.world().now() - died, 5s);
  expect_total(4);
}

TEST_F(Failover, SoItDoesIfTheLeaderFreezesAsEtcdHoldsAnElection) {
  for (Duration election = 1s; election <= 2200ms; election += 30ms) {
    commit();
    sim.run_for(election);
    const rpc::Link& link = sim.agent("app").coordinator();
    const Epoch before = link.welcome()->epoch;
    sim.machine(leader()).pause_for(10s);
    sim.etcd().machine().pause_for(election);
    sim.run_for(5s);
    EXPECT_TRUE(link.welcome() && link.welcome()->epoch > before) << election / 1ms;
    sim.run_for(10s);
  }
}

TEST_F(Failover, SoItDoesForClientsThatAreEmbeddedInFollowers) {
  const std::vector<std::string> others = followers();
  rpc::Link first{sim.machine(others[0]), sim.route_within(others[0])};
  rpc::Link second{sim.machine(others[1]), sim.route_within(others[1])};
  const auto keep_connecting_for = [&](Duration time) {
    for (; time > 0s; time -= 50ms) {
      for (rpc::Link* link : {&first, &second}) link->connect([](const Result<>&) {});
      sim.run_for(50ms);
    }
  };
  keep_connecting_for(1s);
  const Epoch before = first.welcome()->epoch;
  sim.machine(leader()).pause_for(60s);
  keep_connecting_for(5s);
  for (const rpc::Link* link : {&first, &second})
    EXPECT_TRUE(link->welcome() && link->welcome()->epoch > before);
}

TEST_F(Failover, AClientIsNotBackAtTheFrozenLeaderWhenALateElectionEnds) {
  commit();
  const rpc::Link& link = sim.agent("app").coordinator();
  const Epoch before = link.welcome()->epoch;
  sim.machine(leader()).pause_for(60s);
  sim.run_for(200ms);
  sim.etcd().machine().pause_for(3500ms);
  sim.run_until([&] { return sim.leaders().size() == 2; });
  sim.run_for(300ms);
  EXPECT_TRUE(link.welcome() && link.welcome()->epoch > before);
}

TEST_F(Failover, ACommitInFlightEndsOneWayWheneverTheLeaderDies) {
  std::set<Outcome> seen;
  std::int64_t total = 0;
  for (int steps = 0; steps < 30; ++steps) {
    const std::string doomed = leader();
    Tx tx{sim, "app"};
    tx.add_to_each({"main", "east"});
    const auto verdict = tx.start_commit();
    for (int step = 0; step < steps; ++step) sim.step();
    sim.crash(doomed);
    const Outcome told = sim.await(verdict)->outcome;
    seen.insert(told);
    total += told == Outcome::committed ? 1 : 0;
    sim.run_for(5s);
    sim.restart(doomed);
    expect_total(total);
  }
  EXPECT_THAT(seen, testing::UnorderedElementsAre(Outcome::committed, Outcome::aborted));
}

TEST_F(Failover, ALeaderThatIsStoppedHandsOverAtOnce) {
  commit();
  sim.drain_and_stop(leader());
  sim.run_for(300ms);
  EXPECT_THAT(sim.leaders(), SizeIs(1));
}

TEST_F(Failover, APausedLeaderAnswersNothingThatWasWaitingForIt) {
  commit();
  const std::string paused = leader();
  Tx reader{sim, "onlooker"};
  Tx writer{sim, "onlooker"};
  ASSERT_THAT(writer.add("main", "other"), Succeeds());
  sim.machine(paused).pause_for(3500ms);
  const auto read = reader.start_get("main", "n");
  const auto verdict = writer.start_commit();
  sim.run_for(3s);
  EXPECT_THAT(sim.leaders(), SizeIs(2));

  EXPECT_FALSE(sim.await(read));
  EXPECT_EQ(sim.await(verdict)->outcome, Outcome::aborted);
  EXPECT_NE(leader(), paused);
  expect_total(1);
}

TEST_F(Failover, EtcdRefusesADeposedLeaderWhoseClockHasNotToldIt) {
  commit();
  const std::string deposed = leader();
  const std::string hasty = followers().front();
  Tx tx{sim, "app"};
  tx.add_to_each({"main", "east"});
  sim.network().block(deposed, EtcdCluster::name);
  const auto verdict = tx.start_commit();
  sim.run_for(150ms);
  sim.machine(hasty).move_clocks(3s, 0s);
  sim.run_until([&] { return sim.leaders().size() == 2; }, 1s);
  sim.network().unblock_all();

  EXPECT_EQ(sim.await(verdict)->outcome, Outcome::aborted);
  EXPECT_EQ(leader(), hasty);
  expect_total(1);
}

TEST_F(Failover, WithNoQuorumWorkIsRefusedAndNothingIsLost) {
  commit(2);
  sim.etcd().machine().pause_for(60s);
  sim.run_for(3s);
  EXPECT_THAT(sim.leaders(), IsEmpty());
  EXPECT_THAT(sim.ask("app", rpc::ListTransactions{}), Fails(ErrorKind::unavailable, "etcd"));
  sim.run_for(65s);
  expect_total(2);
}

TEST_F(Failover, TheLogInEtcdStaysSmallAndAnAbsentNodeCatchesUp) {
  const std::vector<std::string> others = followers();
  sim.crash(others[0]);
  sim.run_for(4s);
  for (int round = 0; round < 20; ++round) {
    commit(30);
    sim.run_for(1s);
    ASSERT_LT(sim.etcd().bytes(), 3 * kept_bytes);
  }
  sim.restart(others[0]);
  sim.run_for(3s);
  sim.crash(others[1]);
  sim.crash(leader());
  EXPECT_EQ(leader(), others[0]);
  sim.run_for(1s);
  expect_total(600);
}

TEST_F(Failover, ANodeThatLacksDataNeverLeads) {
  commit(3);
  sim.run_for(2s);
  for (const std::string& node : sim.nodes()) sim.crash(node);
  sim.storage("a").rows.clear();
  sim.restart("a");
  sim.run_for(60s);
  EXPECT_THAT(sim.leaders(), IsEmpty());

  sim.restart("b");
  sim.run_for(6s);
  sim.crash("b");
  EXPECT_EQ(leader(), "a");
  sim.run_for(1s);
  expect_total(3);
}

TEST_F(Failover, NoNodeLeadsOrLosesItsDataIfEtcdLosesItsOwn) {
  commit(3);
  sim.run_for(2s);
  sim.etcd().restore({});
  sim.run_for(60s);
  EXPECT_THAT(sim.leaders(), IsEmpty());
  for (const std::string& node : sim.nodes()) EXPECT_THAT(sim.storage(node).rows, Not(IsEmpty()));
}

TEST_F(Failover, NodesKeepWhatARestoredEtcdLacksThoughAnotherLeadsOnIt) {
  const std::vector<std::string> others = followers();
  sim.run_for(2s);
  sim.crash(others[0]);
  const EtcdCluster::Items snapshot = sim.etcd().snapshot();
  commit(3);
  sim.run_for(1s);
  sim.etcd().restore(snapshot);
  sim.crash_and_restart(leader());
  sim.run_for(1s);
  const auto rows = sim.storage(others[1]).rows;

  sim.restart(others[0]);
  for (int round = 0; round < 10; ++round) {
    sim.run_for(5s);
    Tx tx{sim, "app"};
    ASSERT_THAT(sim.await(tx.start(rpc::Put{{.resource = "main"}, "k", noise(kept_bytes)},
                                   client::Access::write)),
                Succeeds());
    ASSERT_THAT(tx.commit(), IsCommitted());
  }
  sim.crash_and_restart(others[1]);
  sim.run_for(10s);
  EXPECT_TRUE(sim.storage(others[1]).rows == rows);
}

TEST_F(Failover, ALeaderThatCannotShipABatchMakesWay) {
  const std::string stuck = leader();
  sim.etcd().refuse_values_over(10'000);
  Tx tx{sim, "app"};
  ASSERT_THAT(sim.await(tx.start(rpc::Put{{.resource = "main"}, "k", noise(20'000)},
                                 client::Access::write)),
              Succeeds());
  EXPECT_EQ(tx.commit().outcome, Outcome::aborted);
  EXPECT_NE(leader(), stuck);
}

TEST_F(Failover, ABatchOfManyEntriesIsWholeOrAbsentWheneverTheLeaderDies) {
  std::set<Outcome> seen;
  for (const std::size_t written : {300'000U, 600'000U, 900'000U}) {
    const std::string doomed = leader();
    const std::string key = std::to_string(written);
    const std::string value = noise(900'000);
    Tx tx{sim, "app"};
    ASSERT_THAT(
        sim.await(tx.start(rpc::Put{{.resource = "main"}, key, value}, client::Access::write)),
        Succeeds());
    const auto verdict = tx.start_commit();
    sim.run_until([&] { return sim.etcd().bytes() > written; });
    sim.crash(doomed);
    const Outcome told = sim.await(verdict)->outcome;
    seen.insert(told);

    sim.restart(doomed);
    sim.run_for(5s);
    Tx reader{sim, "app"};
    EXPECT_TRUE(reader.get("main", key)->value ==
                (told == Outcome::committed ? std::optional{value} : std::nullopt));
    reader.abort();
    commit();
    sim.run_for(5s);
  }
  EXPECT_THAT(seen, SizeIs(2));
}

}  // namespace
}  // namespace assent::sim
