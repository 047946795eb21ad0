#include "simulated/scenario.h"

namespace assent::sim {
namespace {

class Deadlocks : public testing::Test {
 protected:
  /// Each is younger than the last.
  Tx begin() {
    sim.run_for(1ms);
    return Tx{sim, "app"};
  }

  Future<rpc::Grant> start_named_lock(Tx& tx, const std::string& name) {
    return tx.start(rpc::TakeLock{{std::string{rpc::named_locks}}, {name}}, client::Access::write);
  }

  Notebook notebook;
  Scenario sim{{"east", "west", "north"}};
  Tx old = begin();
  Tx young = begin();
};

TEST_F(Deadlocks, InsideOneProcessAreBrokenAtOnceWithNoCoordinator) {
  EXPECT_THAT(old.add("east", "a"), Succeeds());
  EXPECT_THAT(young.add("east", "b"), Succeeds());
  sim.crash(coordinator);
  const auto victim = young.start_add("east", "a");
  const auto survivor = old.start_add("east", "b");
  sim.run_for(1ms);
  EXPECT_THAT(victim->value(), Fails(ErrorKind::deadlock, "youngest"));
  EXPECT_THAT(survivor->value(), Succeeds());
}

TEST_F(Deadlocks, AcrossProcessesAreBrokenWithin100msAndSpelledOut) {
  EXPECT_THAT(old.add("east", "alice"), Succeeds());
  EXPECT_THAT(young.add("west", "bob"), Succeeds());
  const auto victim = young.start_get("east", "alice");
  sim.run_for(5s);
  const auto survivor = old.start_add("west", "bob");
  sim.run_for(60ms);

  ASSERT_TRUE(victim->has_value());
  EXPECT_EQ(
      victim->value().failure().message,
      fmt::format(
          R"(it is the youngest in a deadlock; {1} waits at "east" for a shared lock on "alice", )"
          R"(blocked by {0}; {0} waits at "west" for an exclusive lock on "bob", blocked by {1})",
          old.id(), young.id()));
  EXPECT_THAT(sim.await(survivor), Succeeds());
  EXPECT_THAT(old.commit(), IsCommitted());
  sim.expect_nothing_left();
}

TEST_F(Deadlocks, HaveOneVictimHoweverManyQueueBehindThem) {
  Tx middle = begin();
  Tx youngest = begin();
  EXPECT_THAT(old.add("east", "k"), Succeeds());
  EXPECT_THAT(youngest.add("west", "k"), Succeeds());
  EXPECT_THAT(sim.await(start_named_lock(middle, "k")), Succeeds());

  std::vector<Tx> bystanders;
  std::vector<Future<rpc::Value>> queued;
  for (const char* store : {"east", "west", "east", "west"})
    queued.push_back(bystanders.emplace_back(begin()).start_add(store, "k"));
  sim.run_for(1ms);
  const auto first = old.start_add("west", "k");
  const auto second = start_named_lock(youngest, "k");
  const auto third = middle.start_add("east", "k");
  sim.run_for(10s);

  EXPECT_THAT(second->value(), Fails(ErrorKind::deadlock, R"(waits at "assent.locks")"));
  EXPECT_THAT(first->value(), Succeeds()) << "the freed lock goes to the one who holds others up";
  EXPECT_FALSE(third->has_value());
  for (const auto& future : queued) EXPECT_FALSE(future->has_value());
}

TEST_F(Deadlocks, ThroughAJoinedServiceAndAUsersResourceReachTheOwner) {
  sim.add_application("service",
                      [this](client::Agent& agent) { notebook.host(agent, "notebook"); });
  Tx old_part = *old.invite("service");
  Tx young_part = *young.invite("service");
  EXPECT_THAT(sim.await(old_part.start_lock("notebook", "page")), Succeeds());
  young.add_to_each({"east"});
  const auto victim = young_part.start_lock("notebook", "page");
  const auto survivor = old.start_add("east", "n");

  EXPECT_THAT(sim.await(victim), Fails(ErrorKind::deadlock, R"(waits at "notebook")"));
  sim.run_for(1ms);
  EXPECT_THAT(young.commit(), IsAborted(ErrorKind::deadlock, "a joined service failed"));
  EXPECT_THAT(sim.await(survivor), Succeeds());
}

TEST_F(Deadlocks, ThatOnlyAQueueMakesCostNoOneAnAbort) {
  Tx writer = begin();
  EXPECT_THAT(old.get("east", "k"), Succeeds());
  EXPECT_THAT(young.add("west", "k"), Succeeds());
  const auto write = writer.start_add("east", "k");
  sim.run_for(1ms);
  const auto behind_the_writer = young.start_get("east", "k");
  const auto behind_young = old.start_add("west", "k");

  EXPECT_THAT(sim.await(behind_the_writer), Succeeds());
  EXPECT_THAT(young.commit(), IsCommitted());
  EXPECT_THAT(sim.await(behind_young), Succeeds());
  EXPECT_THAT(old.commit(), IsCommitted());
  EXPECT_THAT(sim.await(write), Succeeds());
}

TEST_F(Deadlocks, ALongWaitWithNoCycleHasNoVictim) {
  Tx last = begin();
  old.add_to_each({"east"});
  young.add_to_each({"west"});
  const auto first = young.start_add("east", "n");
  const auto second = last.start_add("west", "n");
  sim.run_for(50s);
  EXPECT_THAT(old.commit(), IsCommitted());
  EXPECT_THAT(sim.await(first), Succeeds());
  EXPECT_THAT(young.commit(), IsCommitted());
  EXPECT_THAT(sim.await(second), Succeeds());
}

TEST_F(Deadlocks, AStaleReportAbortsNoOne) {
  sim.add_application("quitter");
  Tx quitter{sim, "quitter"};
  Tx patient = begin();
  quitter.add_to_each({"west"});
  patient.add_to_each({"east"});
  quitter.start_add("east", "n");
  sim.run_for(100ms);

  // That wait ends, but the coordinator does not hear so, and "west" has yet to hear of the abort.
  sim.network().block("east", coordinator);
  sim.network().block("quitter", "west");
  quitter.abort();
  EXPECT_THAT(patient.add("west", "n"), Succeeds());
}

TEST_F(Deadlocks, APreparedTransactionIsWaitedForHoweverYoung) {
  young.add_to_each({"east", "west"});
  sim.storage(coordinator).sync_time = 5s;
  const auto verdict = young.start_commit();
  EXPECT_THAT(old.add("east", "n"), Succeeds());
  EXPECT_THAT(*sim.await(verdict), IsCommitted());
}

TEST_F(Deadlocks, AreFoundInTimeThoughScansWaitBehindThousandsOfLocks) {
  for (int i = 0; i < 4500; ++i) old.start_add("east", std::to_string(i));
  young.add_to_each({"west"});
  std::vector<Tx> scanners;
  for (int i = 0; i < 8; ++i)
    scanners.emplace_back(begin()).start(rpc::Scan{{"east"}}, client::Access::read);
  sim.run_for(50ms);
  old.start_add("west", "n");
  const auto victim = young.start_add("east", "1");
  sim.run_for(100ms);
  EXPECT_THAT(victim->value(), Fails(ErrorKind::deadlock, "youngest"));
}

TEST_F(Deadlocks, AreStillFoundAfterAStoreReconnects) {
  old.add_to_each({"east"});
  young.add_to_each({"west"});
  sim.network().block("east", coordinator);
  const auto victim = young.start_add("east", "n");
  old.start_add("west", "n");
  sim.run_for(1s);
  EXPECT_FALSE(victim->has_value());
  sim.network().unblock_all();
  EXPECT_THAT(sim.await(victim), Fails(ErrorKind::deadlock, "youngest"));
}

TEST_F(Deadlocks, ANamedLockOutlastsTheCommitsThatItGuardsEvenThroughACrash) {
  sim.add_application("service",
                      [this](client::Agent& agent) { notebook.host(agent, "notebook"); });
  notebook.commits_to_refuse = 1000;
  EXPECT_THAT(sim.await(start_named_lock(old, "page")), Succeeds());
  old.ending().voters = {"notebook"};
  old.start_commit();
  sim.run_for(5s);
  sim.crash_and_restart(coordinator);
  sim.run_for(1s);

  Tx next = begin();
  const auto lock = start_named_lock(next, "page");
  sim.run_for(10s);
  EXPECT_FALSE(lock->has_value());
  notebook.commits_to_refuse = 0;
  EXPECT_THAT(sim.await(lock), Succeeds());
  EXPECT_THAT(notebook.committed, ElementsAre(old.id()));
}

}  // namespace
}  // namespace assent::sim
