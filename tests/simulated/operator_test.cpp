// Stuck transactions: what an operator sees, and what follows from stepping in.

#include <assent/wal/stored.h>

#include "../../wal/header.h"
#include "simulated/scenario.h"

namespace assent::sim {
namespace {

/// A transfer that east and west have prepared, and the coordinator has died over.
class Stuck : public testing::Test {
 protected:
  void lose_the_coordinator_after_it_decides(Outcome outcome) {
    Tx tx{sim, "app"};
    id = tx.id();
    tx.add_to_each({"east", "west"});
    if (outcome == Outcome::aborted) sim.network().block("east", coordinator);
    tx.start_commit();
    outcome == Outcome::committed ? sim.run_until_decided() : sim.run_for(100ms);
    sim.network().reset(coordinator);
    sim.crash(coordinator);
    sim.network().unblock_all();
    sim.run_for(15s);
  }

  template <class Call>
  Future<typename Call::Reply> start_at_east(const Call& call) {
    using Reply = typename Call::Reply;
    return sim.start<Reply>("east's operator", [this, call](Callback<Reply> done) {
      east->ask(call, std::move(done));
    });
  }

  template <class Call>
  Result<typename Call::Reply> ask_east(const Call& call) {
    return sim.await(start_at_east(call));
  }

  std::vector<Phase> phases_at_east() {
    std::vector<Phase> phases;
    for (const TxSummary& tx : value_or_raise(ask_east(rpc::ListTransactions{})))
      phases.push_back(tx.phase);
    return phases;
  }

  void bring_back(const std::string& party) {
    sim.restart(party);
    sim.run_for(3s);
  }

  /// As `restore` leaves it.
  void restore_the_coordinator(decltype(Storage::rows) backup) {
    std::string& stored = backup.at(std::string{wal::Header::key});
    auto header = wal::read_stored<wal::Header>(stored);
    header.identity = LogId{7};
    stored = rpc::encode(header);
    sim.storage(coordinator).rows = std::move(backup);
    bring_back(coordinator);
  }

  std::unique_ptr<client::Agent> dial_east() {
    sim.add_application("east's operator");
    Machine& machine = sim.machine("east's operator");
    return std::make_unique<client::Agent>(
        machine, rpc::route_to_store(machine, "east", {"east", Simulation::port},
                                     [] { return std::string{Simulation::credential}; }, {}));
  }

  Scenario sim{{"east", "west"}};
  std::unique_ptr<client::Agent> east = dial_east();
  TxId id;
};

TEST_F(Stuck, AStoreListsWhatIsInDoubtWithNoCoordinator) {
  lose_the_coordinator_after_it_decides(Outcome::committed);
  const TxSummary listed = ask_east(rpc::ListTransactions{})->at(0);
  EXPECT_EQ(listed.tx, id);
  EXPECT_EQ(listed.phase, Phase::in_doubt);
  EXPECT_GE(listed.age, 15s);
  EXPECT_EQ(ask_east(rpc::AskStatus{})->in_doubt, 1);
  EXPECT_FALSE(ask_east(rpc::AskStatus{})->is_ready);
}

TEST_F(Stuck, OnlyABranchInDoubtCanBeForcedAndOnlyOnce) {
  Tx working{sim, "app"};
  ASSERT_THAT(working.add("east", "other"), Succeeds());
  EXPECT_THAT(ask_east(rpc::Resolve{working.id(), Outcome::committed}),
              Fails(ErrorKind::invalid, "is not in doubt"));
  lose_the_coordinator_after_it_decides(Outcome::committed);
  EXPECT_THAT(ask_east(rpc::Resolve{id, Outcome::pending}),
              Fails(ErrorKind::invalid, "as committed or as aborted"));
  EXPECT_THAT(ask_east(rpc::Resolve{id, Outcome::committed}), Succeeds());
  EXPECT_THAT(ask_east(rpc::Resolve{id, Outcome::aborted}),
              Fails(ErrorKind::invalid, "forced to commit"));
}

class Forcing : public Stuck, public testing::WithParamInterface<std::tuple<Outcome, Outcome>> {
 protected:
  void expect_the_truth_to_come_out() {
    EXPECT_EQ(sim.value("east"), forced == Outcome::committed ? 1 : 0);
    EXPECT_EQ(sim.value("west"), decided == Outcome::committed ? 1 : 0);
    EXPECT_THAT(phases_at_east(), IsEmpty());
    sim.crash(coordinator);
    bring_back(coordinator);
    EXPECT_EQ(sim.outcome(id), forced == decided ? decided : Outcome::heuristic);
    if (forced != decided) {
      EXPECT_THAT(sim.unfinished().at(0).participants, ElementsAre("east"));
      EXPECT_THAT(sim.ask("onlooker", rpc::Forget{id}), Succeeds());
    }
    sim.expect_nothing_left();
    EXPECT_EQ(sim.storage("east").bytes_under("f"), 0);
  }

  Outcome decided = std::get<0>(GetParam());
  Outcome forced = std::get<1>(GetParam());
};

TEST_P(Forcing, IsRememberedUntilTheCoordinatorHasJudgedIt) {
  lose_the_coordinator_after_it_decides(decided);
  ASSERT_THAT(ask_east(rpc::Resolve{id, forced}), Succeeds());
  sim.crash("east");
  bring_back("east");
  EXPECT_THAT(phases_at_east(), ElementsAre(forced == Outcome::committed ? Phase::forced_commit
                                                                         : Phase::forced_abort));
  bring_back(coordinator);
  expect_the_truth_to_come_out();
}

TEST_P(Forcing, IsJudgedThoughTheCoordinatorReturnsWhileItIsBeingLogged) {
  lose_the_coordinator_after_it_decides(decided);
  sim.storage("east").sync_time = 3s;
  const auto answer = start_at_east(rpc::Resolve{id, forced});
  sim.run_for(10ms);
  sim.restart(coordinator);
  EXPECT_THAT(sim.await(answer), Succeeds());
  sim.storage("east").sync_time = 1ms;
  sim.run_for(20s);
  expect_the_truth_to_come_out();
}

const auto either_outcome = testing::Values(Outcome::committed, Outcome::aborted);
INSTANTIATE_TEST_SUITE_P(, Forcing, testing::Combine(either_outcome, either_outcome));

TEST_F(Stuck, ADisagreementOutlivesACrashOfTheCoordinatorThatIsLoggingIt) {
  lose_the_coordinator_after_it_decides(Outcome::committed);
  ASSERT_THAT(ask_east(rpc::Resolve{id, Outcome::aborted}), Succeeds());
  for (Duration time = 1ms; time < 1s && sim.storage(coordinator).bytes_under("x") == 0;
       time += 3ms) {
    sim.restart(coordinator);
    sim.run_for(time);
    sim.crash(coordinator);
  }
  bring_back(coordinator);
  EXPECT_EQ(sim.outcome(id), Outcome::heuristic);
}

TEST_F(Stuck, AForeignBranchIsResolvedAndTheRealLogHearsOfIt) {
  lose_the_coordinator_after_it_decides(Outcome::committed);
  auto real_log = std::exchange(sim.storage(coordinator).rows, {});
  sim.crash("west");
  bring_back(coordinator);
  ASSERT_EQ(sim.unfinished().at(0).phase, Phase::foreign);
  EXPECT_THAT(sim.ask("onlooker", rpc::Resolve{id, Outcome::aborted}), Succeeds());
  EXPECT_THAT(sim.ask("onlooker", rpc::Resolve{id, Outcome::committed}),
              Fails(ErrorKind::invalid, "the other way"));
  EXPECT_EQ(sim.value("east"), 0);

  // One that was away is told the same, after a restart too.
  sim.crash_and_restart(coordinator);
  bring_back("west");
  EXPECT_EQ(sim.value("west"), 0);
  EXPECT_THAT(sim.unfinished(), IsEmpty());

  sim.crash(coordinator);
  sim.storage(coordinator).rows = std::move(real_log);
  bring_back(coordinator);
  EXPECT_EQ(sim.outcome(id), Outcome::heuristic);
  EXPECT_THAT(sim.unfinished().at(0).participants, testing::UnorderedElementsAre("east", "west"));
}

/// Here the coordinator's decision is lost, and the operator's takes its place.
TEST_P(Forcing, IsJudgedByTheOperatorOfARestoredCoordinator) {
  const auto backup = sim.storage(coordinator).rows;
  lose_the_coordinator_after_it_decides(Outcome::committed);
  ASSERT_THAT(ask_east(rpc::Resolve{id, forced}), Succeeds());
  restore_the_coordinator(backup);
  EXPECT_THAT(sim.unfinished().at(0).participants, ElementsAre("east", "west"));
  EXPECT_THAT(sim.ask("onlooker", rpc::Resolve{id, decided}), Succeeds());
  sim.run_for(1s);
  EXPECT_EQ(sim.value("west"), decided == Outcome::committed ? 1 : 0);
  EXPECT_EQ(sim.outcome(id), forced == decided ? Outcome::unknown : Outcome::heuristic);
  EXPECT_THAT(phases_at_east(), IsEmpty());
}

TEST_F(Stuck, AStoreMayForgetWhatItCommittedAloneSinceTheBackup) {
  const auto backup = sim.storage(coordinator).rows;
  sim.crash(coordinator);
  bring_back(coordinator);
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  EXPECT_THAT(tx.commit(), IsCommitted());
  sim.crash(coordinator);
  restore_the_coordinator(backup);
  EXPECT_EQ(sim.outcome(tx.id()), Outcome::unknown);
  sim.expect_nothing_left();
}

TEST(Resolving, AParticipantThatWasGivenUpOnStillCommitsHoweverLateItReturns) {
  Scenario sim{{"east", "west"}, {.coordinator = {.outcome_retention = 1min}}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  const auto verdict = tx.start_commit();
  sim.run_until_decided();
  sim.crash("east");
  EXPECT_THAT(*sim.await(verdict), IsCommitted());
  sim.run_for(3s);
  EXPECT_EQ(sim.ask("onlooker", rpc::AskStatus{})->in_doubt, 1);
  EXPECT_THAT(sim.ask("onlooker", rpc::Resolve{tx.id(), Outcome::aborted}),
              Fails(ErrorKind::invalid, "it has committed"));
  EXPECT_THAT(sim.ask("onlooker", rpc::Resolve{tx.id(), Outcome::committed}), Succeeds());
  EXPECT_THAT(sim.unfinished(), IsEmpty());

  sim.crash_and_restart(coordinator);
  sim.run_for(5min);
  ASSERT_EQ(sim.outcome(tx.id()), Outcome::unknown);
  sim.restart("east");
  sim.run_for(1s);
  EXPECT_EQ(sim.value("east"), 1);
  sim.expect_nothing_left();
}

TEST(Resolving, AHolderOfLocksIsListedWithWhomItHoldsUpAndCanBeAborted) {
  Scenario sim{{"east"}};
  Tx holder{sim, "app"};
  Tx waiter{sim, "app"};
  Tx idler{sim, "app"};
  ASSERT_THAT(holder.add("east", "n", 5), Succeeds());
  ASSERT_THAT(idler.add("main", "n"), Succeeds());
  const auto added = waiter.start_add("east", "n");
  sim.run_for(2s);

  EXPECT_THAT(sim.unfinished(), IsEmpty());
  const std::vector<TxSummary> listed =
      *sim.ask("onlooker", rpc::ListTransactions{.with_work = true});
  ASSERT_EQ(listed.size(), 3);
  EXPECT_THAT(listed[1].waits.at(0).blockers, ElementsAre(holder.id()));
  EXPECT_GT(listed[1].age, 1s);
  EXPECT_EQ(sim.ask("onlooker", rpc::AskStatus{})->unfinished, 3);
  EXPECT_GT(sim.ask("onlooker", rpc::AskStatus{})->oldest, 1s);
  EXPECT_EQ(sim.ask("onlooker", rpc::ShowTransaction{holder.id()})->holding_up.at(0).tx,
            waiter.id());

  EXPECT_THAT(sim.ask("onlooker", rpc::Resolve{holder.id(), Outcome::committed}),
              Fails(ErrorKind::invalid, "no decision to commit"));
  EXPECT_THAT(sim.ask("onlooker", rpc::Resolve{holder.id(), Outcome::aborted}), Succeeds());
  EXPECT_EQ(sim.await(added)->value, "1");
  EXPECT_THAT(holder.commit(), IsAborted(ErrorKind::aborted, "an operator aborted it"));
}

TEST(Resolving, WhatOnlyAnAbsentWriterKnowsCannotBeResolved) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  ASSERT_THAT(tx.add("east", "n"), Succeeds());
  tx.start_commit();
  sim.run_until_prepared("east");
  sim.network().reset("east");
  sim.crash("east");
  sim.run_for(3s);
  for (const Outcome outcome : {Outcome::aborted, Outcome::committed})
    EXPECT_THAT(sim.ask("onlooker", rpc::Resolve{tx.id(), outcome}),
                Fails(ErrorKind::invalid, "has not said whether it committed"));
}

}  // namespace
}  // namespace assent::sim
