#include "simulated/scenario.h"

namespace assent::sim {
namespace {

TxId commit_one(Scenario& sim, const std::string& application = "app") {
  Tx tx{sim, application};
  tx.add_to_each({"main"});
  EXPECT_THAT(tx.commit(), IsCommitted());
  return tx.id();
}

TEST(Outcomes, AreKeptThroughRestarts) {
  Scenario sim{{}};
  const TxId committed = commit_one(sim);
  Tx aborted{sim, "app"};
  aborted.abort();
  const Tx open{sim, "app"};
  sim.run_for(1s);
  EXPECT_EQ(sim.outcome(open.id()), Outcome::pending);

  for (int restart = 0; restart < 3; ++restart) {
    sim.crash_and_restart(coordinator);
    sim.run_for(1s);
    EXPECT_EQ(sim.outcome(committed), Outcome::committed);
    EXPECT_EQ(sim.outcome(aborted.id()), Outcome::aborted);
    EXPECT_EQ(sim.outcome(open.id()), Outcome::aborted);
  }
}

TEST(Outcomes, OfIdsThatThisLogNeverGaveOutAreUnknown) {
  Scenario sim{{}};
  const TxId id = commit_one(sim);
  EXPECT_EQ(sim.outcome({LogId{42}, id.epoch, id.session, 1}), Outcome::unknown);
  EXPECT_EQ(sim.outcome({id.log, Epoch{9}, id.session, 1}), Outcome::unknown);
  EXPECT_EQ(sim.outcome({id.log, id.epoch, SessionId{999}, 1}), Outcome::unknown);
  EXPECT_EQ(sim.outcome({id.log, id.epoch, id.session, -1}), Outcome::unknown);
}

TEST(Outcomes, ExpireToUnknownAndNeverToAborted) {
  Scenario sim{{}, {.coordinator = {.outcome_retention = 10min}}};
  sim.add_application("brief");
  const TxId of_a_closed_session = commit_one(sim, "brief");
  sim.crash("brief");
  const TxId old = commit_one(sim);
  for (int i = 0; i < 1000; ++i) sim.agent("app").try_mint();
  commit_one(sim);

  sim.run_for(9min);
  EXPECT_EQ(sim.outcome(old), Outcome::committed);
  EXPECT_EQ(sim.outcome(of_a_closed_session), Outcome::committed);
  sim.run_for(2min);
  EXPECT_EQ(sim.outcome(old), Outcome::unknown);
  EXPECT_EQ(sim.outcome(of_a_closed_session), Outcome::unknown);
  EXPECT_EQ(sim.outcome(commit_one(sim)), Outcome::committed) << "an idle session goes on working";

  sim.crash("app");
  sim.run_for(11min);
  EXPECT_LT(sim.storage(coordinator).bytes_under("o"), 100)
      << "only the open sessions' rows are left";
}

TEST(Outcomes, WaitForALoneWriterThatMayHaveCommitted) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  const auto verdict = tx.start_commit();
  sim.run_until_prepared("east");
  sim.crash("east");
  sim.crash_and_restart(coordinator);

  EXPECT_EQ(sim.await(verdict)->outcome, Outcome::unknown);
  EXPECT_THAT(sim.await(verdict)->cause->message,
              HasSubstr("\"east\" may have committed it alone"));
  EXPECT_EQ(sim.outcome(tx.id()), Outcome::pending);
  sim.restart("east");
  sim.expect_nothing_left();
  EXPECT_EQ(sim.outcome(tx.id()), Outcome::committed);
}

TEST(Outcomes, DoNotKeepACallerWaitingForAStoreThatCannotHaveDecided) {
  Scenario sim{{"east", "west", "other"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  const auto verdict = tx.start_commit();
  sim.run_until_prepared("east");
  sim.crash("other");
  sim.crash_and_restart(coordinator);
  EXPECT_THAT(*sim.await(verdict), IsAborted(ErrorKind::unavailable, "lost the connection"));
}

TEST(Outcomes, DoNotWaitForAStoreThatLeftEarlier) {
  Scenario sim{{"retired"}};
  sim.crash("retired");
  sim.run_for(1s);
  const Tx tx{sim, "app"};
  sim.crash_and_restart(coordinator);
  sim.run_for(1s);
  EXPECT_EQ(sim.outcome(tx.id()), Outcome::aborted);
}

TEST(Outcomes, AreUnknownToACallerWhoseCoordinatorStaysAway) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  const auto verdict = tx.start_commit();
  sim.run_until_prepared("east");
  sim.crash(coordinator);
  EXPECT_EQ(sim.await(verdict)->outcome, Outcome::unknown);

  sim.restart(coordinator);
  sim.expect_nothing_left();
  EXPECT_EQ(sim.outcome(tx.id()), Outcome::aborted);
}

}  // namespace
}  // namespace assent::sim
