// Faults that users of other transaction managers have met. The ones that need a real disk or a
// real clock are in processes/faults_test.cpp.

#include "simulated/scenario.h"

namespace assent::sim {
namespace {

/// Loses all that the coordinator says to the application, for longer than a commit takes.
rpc::Verdict commit_with_the_reply_lost(Scenario& sim, Tx& tx) {
  sim.network().block(coordinator, "app");
  const auto verdict = tx.start_commit();
  sim.run_for(1s);
  EXPECT_FALSE(verdict->has_value());
  sim.network().unblock_all();
  return *sim.await(verdict);
}

TEST(FieldFaults, ALostReplyIsResolvedByAsking) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  EXPECT_THAT(commit_with_the_reply_lost(sim, tx), IsCommitted());
  EXPECT_EQ(sim.value("east"), 1);
  sim.expect_nothing_left();
}

TEST(FieldFaults, ALostReplyToAOnePhaseCommitIsNeverAnAbort) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  EXPECT_THAT(commit_with_the_reply_lost(sim, tx), IsCommitted());

  Tx second{sim, "app"};
  second.add_to_each({"east"});
  sim.network().block("east", coordinator);
  const auto verdict = second.start_commit();
  sim.run_for(20s);
  sim.network().unblock_all();
  EXPECT_THAT(*sim.await(verdict), IsCommitted());
  EXPECT_EQ(sim.value("east"), 2);
  sim.expect_nothing_left();
}

TEST(FieldFaults, ATimeoutWhoseReplyIsLostIsStillATimeout) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app", 500ms};
  tx.add_to_each({"east", "west"});
  sim.storage("west").sync_time = 5s;
  EXPECT_THAT(commit_with_the_reply_lost(sim, tx),
              IsAborted(ErrorKind::timeout, "waiting for \"west\""));
}

TEST(FieldFaults, WorkThatArrivesJustAfterTheAbortIsRefused) {
  Scenario sim{{"east", "west"}};
  sim.add_application("service");
  Tx tx{sim, "app"};
  Tx part = *tx.invite("service");
  Tx other_part = *tx.invite("service");
  part.add_to_each({"east"});
  tx.abort();
  sim.run_for(1ms);

  EXPECT_THAT(part.add("east", "late"), Fails(ErrorKind::aborted, "aborted"));
  EXPECT_THAT(other_part.add("west", "late"), Fails(ErrorKind::aborted, "it changed its mind"));
  EXPECT_THAT(tx.invite("service"), Fails(ErrorKind::aborted, "it changed its mind"));
  sim.expect_nothing_left();
}

TEST(FieldFaults, FirstWorkThatIsOvertakenByTheAbortIsRefused) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  EXPECT_EQ(sim.ask("onlooker", rpc::Abort{tx.id(), {"east"}})->outcome, Outcome::aborted);
  sim.run_for(1ms);
  EXPECT_THAT(tx.add("east", "late"), Fails(ErrorKind::aborted, "the coordinator aborted it"));
  EXPECT_EQ(sim.open_branches(), 0);
}

TEST(FieldFaults, NoIdRepeatsHoweverSoonTheCoordinatorCrashes) {
  Scenario sim{{}};
  std::set<TxId> ids;
  for (int crash = 0; crash < 200; ++crash) {
    sim.storage(coordinator).keeps_unsynced = crash % 2 == 0;
    sim.crash_and_restart(coordinator);
    sim.crash_and_restart("app");
    for (int step = 0; step < crash % 20; ++step) sim.step();
    if (const auto id = sim.agent("app").try_mint()) {
      EXPECT_TRUE(ids.insert(*id).second) << *id;
    }
  }
  EXPECT_GT(ids.size(), 20);
}

TEST(FieldFaults, OneTransactionInDoubtPinsNothingAndIsListed) {
  Scenario sim{{"east", "west"}};
  Tx stuck{sim, "app"};
  stuck.add_to_each({"east", "west"});
  stuck.start_commit();
  sim.run_until_decided();
  sim.crash("west");

  std::size_t largest = 0;
  const rpc::Put put{{.resource = "main"}, "big", std::string(20'000, 'x')};
  for (int i = 0; i < 500; ++i) {
    Tx tx{sim, "app"};
    EXPECT_THAT(sim.await(tx.start(put, client::Access::write)), Succeeds());
    EXPECT_THAT(tx.commit(), IsCommitted());
    largest = std::max(largest, sim.storage(coordinator).bytes_under("j"));
  }
  EXPECT_LT(largest, 1'500'000) << "of the 10 MB that went through the journal";

  sim.run_for(1s);
  sim.crash_and_restart(coordinator);
  sim.run_for(1s);
  ASSERT_EQ(sim.unfinished().size(), 1);
  EXPECT_EQ(sim.unfinished().at(0).tx, stuck.id());
  sim.restart("west");
  sim.expect_nothing_left();
  EXPECT_EQ(sim.value("west"), 1);
}

TEST(FieldFaults, AbandonedTransactionsThatFillEverySlotTimeOut) {
  Scenario sim{{"east", "west"}, {.coordinator = {.max_open = 3}, .store_max_open = 3}};
  sim.add_application("service");
  Tx decided{sim, "app"};
  decided.add_to_each({"east", "west"});
  decided.start_commit();
  sim.run_until_decided();
  sim.crash("west");
  sim.run_for(1s);

  // Their callers neither finish them nor time them out.
  for (int i = 0; i < 2; ++i)
    EXPECT_THAT(sim.ask("service", rpc::Join{Tx{sim, "app"}.id(), 30s}), Succeeds());
  std::vector<Tx> idle;
  for (const char* key : {"a", "b", "c"})
    EXPECT_THAT(idle.emplace_back(sim, "app", 30s).add("east", key), Succeeds());
  EXPECT_THAT((Tx{sim, "app"}.add("east", "d")), Fails(ErrorKind::overloaded, "limit of 3 open"));
  EXPECT_THAT((Tx{sim, "app"}.commit()), IsAborted(ErrorKind::overloaded, "limit of 3 open"));

  EXPECT_EQ(sim.unfinished().size(), 3);
  sim.restart("west");
  sim.run_for(1s);
  EXPECT_EQ(sim.unfinished().size(), 2) << "phase two goes on meanwhile";
  sim.run_for(30s);
  sim.expect_nothing_left();
  EXPECT_EQ(sim.value("west"), 1);
}

TEST(FieldFaults, ABranchOfAnotherLogIsReportedAndNotAborted) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  const auto verdict = tx.start_commit();
  sim.run_until_decided();
  sim.network().reset(coordinator);
  sim.crash(coordinator);
  const Storage old_log = std::exchange(sim.storage(coordinator), {});
  sim.restart(coordinator);
  sim.run_for(5min);

  EXPECT_EQ(sim.await(verdict)->outcome, Outcome::unknown);
  const TxSummary listed = sim.unfinished().at(0);
  EXPECT_EQ(listed.tx, tx.id());
  EXPECT_EQ(listed.phase, Phase::foreign);
  EXPECT_THAT(listed.participants, ElementsAre("east", "west"));

  sim.crash(coordinator);
  sim.storage(coordinator) = old_log;
  sim.restart(coordinator);
  sim.expect_nothing_left();
  EXPECT_EQ(sim.value("east"), 1);
  EXPECT_EQ(sim.value("west"), 1);
}

}  // namespace
}  // namespace assent::sim
