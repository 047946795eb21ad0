#include "simulated/scenario.h"

namespace assent::sim {
namespace {

class Joining : public testing::Test {
 protected:
  Joining() {
    sim.add_application("service",
                        [this](client::Agent& agent) { notebook.host(agent, "notebook"); });
  }

  Notebook notebook;
  Scenario sim{{"east", "west"}};
};

TEST_F(Joining, WorkOutlivesAServiceThatHasFinished) {
  Tx tx{sim, "app"};
  Tx part = *tx.invite("service");
  part.add_to_each({"west"});
  EXPECT_EQ(part.commit().outcome, Outcome::pending);
  sim.crash("service");
  tx.add_to_each({"east", "west"});
  EXPECT_THAT(tx.commit(), IsCommitted());
  EXPECT_EQ(sim.value("west"), 2);
}

TEST_F(Joining, AServiceThatHasNotFinishedStopsTheCommit) {
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  Tx part = *tx.invite("service");
  part.add_to_each({"west"});
  EXPECT_THAT(tx.commit(), IsAborted(ErrorKind::aborted, "a joined service had not finished"));
  EXPECT_EQ(part.commit().outcome, Outcome::aborted);
  sim.expect_nothing_left();
}

TEST_F(Joining, AServiceThatFailsStopsTheCommitAndSaysWhy) {
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  tx.invite("service")->abort();
  sim.run_for(10ms);
  EXPECT_THAT(tx.commit(),
              IsAborted(ErrorKind::aborted, "a joined service failed: it changed its mind"));
  sim.expect_nothing_left();
}

TEST_F(Joining, AServiceThatDiesFreesItsLocksAndStopsTheCommit) {
  Tx tx{sim, "app"};
  Tx part = *tx.invite("service");
  part.add_to_each({"west"});
  sim.crash("service");
  sim.run_for(10ms);
  EXPECT_EQ(sim.open_branches(), 0);
  EXPECT_THAT(tx.commit(), IsAborted(ErrorKind::unavailable, "a joined service's connection"));
}

TEST_F(Joining, AnOwnerThatDiesFreesTheServicesWork) {
  Tx tx{sim, "app"};
  Tx part = *tx.invite("service");
  part.add_to_each({"west"});
  EXPECT_THAT(part.write("notebook", notebook), Succeeds());
  EXPECT_EQ(part.commit().outcome, Outcome::pending);
  sim.crash("app");
  sim.run_for(10ms);
  EXPECT_EQ(sim.open_branches(), 0);
  EXPECT_THAT(notebook.calls, ElementsAre("work", "abort"));
}

TEST_F(Joining, ACoordinatorsRestartFreesTheServicesWork) {
  Tx tx{sim, "app"};
  Tx part = *tx.invite("service");
  part.add_to_each({"west"});
  EXPECT_EQ(part.commit().outcome, Outcome::pending);
  sim.crash_and_restart(coordinator);
  sim.expect_nothing_left();
}

TEST_F(Joining, AStoreThatWasAwayDropsOnlyTheWorkThatAborted) {
  Tx kept{sim, "app"};
  Tx dropped{sim, "app"};
  for (Tx* tx : {&kept, &dropped}) {
    Tx part = *tx->invite("service");
    EXPECT_THAT(part.add("west", to_string(tx->id())), Succeeds());
    EXPECT_EQ(part.commit().outcome, Outcome::pending);
  }
  sim.network().block(coordinator, "west");
  dropped.abort();
  sim.run_for(1ms);
  sim.network().unblock_all();
  sim.network().reset("west");
  sim.run_for(1s);
  EXPECT_EQ(sim.open_branches(), 1);
  EXPECT_THAT(kept.commit(), IsCommitted());
}

TEST_F(Joining, ARestartedResourceVotesNoThoughMoreWorkHasReachedIt) {
  Tx tx{sim, "app"};
  Tx first = *tx.invite("service");
  EXPECT_THAT(first.write("notebook", notebook), Succeeds());
  EXPECT_EQ(first.commit().outcome, Outcome::pending);

  sim.crash_and_restart("service");
  Tx second = *tx.invite("service");
  EXPECT_THAT(second.write("notebook", notebook), Succeeds());
  EXPECT_EQ(second.commit().outcome, Outcome::aborted);
  EXPECT_THAT(tx.commit(), IsAborted(ErrorKind::aborted, "\"notebook\" has lost some of its work"));
  sim.run_for(1s);
  EXPECT_THAT(notebook.working, IsEmpty());
  EXPECT_THAT(notebook.committed, IsEmpty());
}

TEST_F(Joining, IsRefusedAfterTheCommit) {
  Tx tx{sim, "app"};
  EXPECT_THAT(tx.commit(), IsCommitted());
  EXPECT_THAT(tx.invite("service"), Fails(ErrorKind::invalid, "commit has already begun"));
}

TEST_F(Joining, AWatchedOutcomeSurvivesACrashThoughNothingWasWritten) {
  Tx tx{sim, "app"};
  Tx part = *tx.invite("service");
  part.ending().is_watching = true;
  EXPECT_EQ(part.commit().outcome, Outcome::pending);
  EXPECT_THAT(tx.commit(), IsCommitted());
  sim.crash_and_restart(coordinator);
  sim.run_for(1s);
  EXPECT_EQ(sim.outcome(tx.id()), Outcome::committed);
}

}  // namespace
}  // namespace assent::sim
