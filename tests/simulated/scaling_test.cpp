#include "simulated/scenario.h"

namespace assent::sim {
namespace {

/// "app" and "theirs" each have a coordinator of their own, and share the stores.
class TwoCoordinators : public testing::Test {
 protected:
  TwoCoordinators() { sim.add_application("theirs"); }

  Scenario sim{{"east", "west"}, {.other_coordinators = {{"theirs", "second"}}}};
};

TEST_F(TwoCoordinators, EachWaitsForTheOthersLocks) {
  Tx ours{sim, "app"};
  Tx theirs{sim, "theirs"};
  ASSERT_NE(ours.id().log, theirs.id().log);
  ours.add_to_each({"east", "west"});
  const auto read = theirs.start_get("east", "n");
  sim.run_for(5s);
  EXPECT_FALSE(read->has_value());

  EXPECT_THAT(ours.commit(), IsCommitted());
  EXPECT_EQ(sim.await(read)->value, "1");
  theirs.add_to_each({"east", "west"});
  EXPECT_THAT(theirs.commit(), IsCommitted());
  EXPECT_EQ(sim.value("west"), 2);
  sim.expect_nothing_left();
}

TEST_F(TwoCoordinators, ACycleAcrossStoresHasOneVictim) {
  Tx ours{sim, "app"};
  ours.add_to_each({"east"});
  Tx theirs{sim, "theirs"};
  theirs.add_to_each({"west"});
  const Instant began = sim.world().now();
  const auto older = ours.start_add("west", "n");
  const auto younger = theirs.start_add("east", "n");
  EXPECT_THAT(sim.await(younger), Fails(ErrorKind::deadlock, "east"));
  EXPECT_THAT(sim.await(older), Succeeds());
  EXPECT_LT(sim.world().now() - began, 1s);
}

TEST_F(TwoCoordinators, ACycleThroughAStoreThatOnlyOneHasHasOneVictim) {
  Tx first{sim, "app"};
  Tx second{sim, "app"};
  first.add_to_each({"east"});
  second.add_to_each({"main"});
  Tx theirs{sim, "theirs"};
  theirs.add_to_each({"west"});
  const auto last_served = first.start_add("main", "n");
  const auto served = second.start_add("west", "n");
  EXPECT_THAT(sim.await(theirs.start_add("east", "n")), Fails(ErrorKind::deadlock, "main"));
  EXPECT_THAT(sim.await(served), Succeeds());
  EXPECT_THAT(second.commit(), IsCommitted());
  EXPECT_THAT(sim.await(last_served), Succeeds());
}

TEST_F(TwoCoordinators, OneGoesOnWhileTheOtherIsDownAndLeavesItsBranchesAlone) {
  Tx theirs{sim, "theirs"};
  theirs.add_to_each({"east", "west"});
  const auto verdict = theirs.start_commit();
  sim.run_until_prepared("second");
  sim.crash("second");
  sim.crash_and_restart("east");
  sim.run_for(10s);

  Tx ours{sim, "app"};
  EXPECT_THAT(ours.add("east", "other"), Succeeds());
  EXPECT_THAT(ours.add("west", "other"), Succeeds());
  EXPECT_THAT(ours.commit(), IsCommitted());

  sim.restart("second");
  EXPECT_THAT(*sim.await(verdict), IsCommitted());
  EXPECT_EQ(sim.value("east") + sim.value("west"), 2);
  sim.expect_nothing_left();
}

}  // namespace
}  // namespace assent::sim
