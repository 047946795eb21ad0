#include "simulated/scenario.h"

namespace assent::sim {
namespace {

using Syncs = std::map<std::string, std::size_t>;

/// Who syncs, and how often, between the request to commit and its answer.
Syncs forced_writes(Scenario& sim, Tx& tx, Outcome expected = Outcome::committed) {
  sim.run_for(1s);
  const std::vector<std::string> parties{coordinator, "east", "west"};
  for (const std::string& party : parties) sim.storage(party).syncs = 0;
  EXPECT_EQ(tx.commit().outcome, expected);
  Syncs syncs;
  for (const std::string& party : parties) {
    if (sim.storage(party).syncs > 0) syncs[party] = sim.storage(party).syncs;
  }
  return syncs;
}

TEST(ForcedWrites, NoneIfReadOnly) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  for (const char* store : {"east", "west", "main"}) EXPECT_THAT(tx.get(store, "n"), Succeeds());
  EXPECT_THAT(forced_writes(sim, tx), IsEmpty());
}

TEST(ForcedWrites, NoneForAnAbort) {
  Scenario sim{{"east", "west"}};
  Notebook veto{.vote = Vote::no};
  sim.add_application("service", [&](client::Agent& agent) { veto.host(agent, "veto"); });
  Tx tx{sim, "app"};
  tx.add_to_each({"main"});
  tx.ending().voters = {"veto"};
  EXPECT_THAT(forced_writes(sim, tx, Outcome::aborted), IsEmpty());
}

TEST(ForcedWrites, OneAtALoneWriter) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  EXPECT_THAT(tx.get("west", "n"), Succeeds());
  EXPECT_EQ(forced_writes(sim, tx), (Syncs{{"east", 1}}));
}

TEST(ForcedWrites, OneForStoresInsideTheCoordinator) {
  Scenario sim{{"east", "west"}, {.inner_stores = {"main", "spare"}}};
  Tx tx{sim, "app"};
  tx.add_to_each({"main", "spare"});
  EXPECT_EQ(forced_writes(sim, tx), (Syncs{{coordinator, 1}}));
}

TEST(ForcedWrites, EachWritersInParallelAndThenTheDecision) {
  Scenario sim{{"east", "west"}};
  sim.storage("east").sync_time = sim.storage("west").sync_time = 100ms;
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  EXPECT_EQ(forced_writes(sim, tx), (Syncs{{coordinator, 1}, {"east", 1}, {"west", 1}}));

  Tx next{sim, "app"};
  next.add_to_each({"east", "west"});
  sim.run_for(1s);
  sim.storage("east").sync_time = 1h;
  next.start_commit();
  sim.run_for(1s);
  EXPECT_THAT(sim.unfinished().at(0).waiting_for, ElementsAre("east"));
}

TEST(ForcedWrites, ConcurrentCommitsShareThem) {
  Scenario sim{{"east", "west"}};
  std::vector<Tx> transactions;
  for (int i = 0; i < 100; ++i) {
    Tx& tx = transactions.emplace_back(sim, "app");
    for (const char* store : {"east", "west"})
      EXPECT_THAT(tx.add(store, std::to_string(i)), Succeeds());
  }
  sim.storage(coordinator).syncs = 0;
  std::vector<Future<rpc::Verdict>> verdicts;
  verdicts.reserve(transactions.size());
  for (Tx& tx : transactions) verdicts.push_back(tx.start_commit());
  for (const auto& verdict : verdicts) EXPECT_THAT(*sim.await(verdict), IsCommitted());
  EXPECT_LE(sim.storage(coordinator).syncs, 4);
}

TEST(Commit, AVoteThatNeverComesAbortsAndNamesTheVoter) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  sim.storage("west").sync_time = 1min;
  EXPECT_THAT(tx.commit(), IsAborted(ErrorKind::aborted, "\"west\" did not vote within 10s"));
  EXPECT_EQ(sim.value("east"), 0);
}

TEST(Commit, AStoreThatIsDownAbortsAndIsNamed) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  sim.crash("west");
  EXPECT_THAT(tx.commit(), IsAborted(ErrorKind::unavailable, "\"west\" is not connected"));
}

TEST(Commit, ATimeoutFreesLocksWhileTheCallerIsBusy) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  sim.run_for(59s);
  EXPECT_EQ(sim.open_branches(), 1);
  sim.run_for(2s);
  EXPECT_EQ(sim.open_branches(), 0);
  EXPECT_THAT(tx.commit(), IsAborted(ErrorKind::timeout, "timeout of 1m"));
}

TEST(Commit, AReaderThatLostItsLocksStopsALoneWriter) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  EXPECT_THAT(tx.get("west", "n"), Succeeds());
  tx.add_to_each({"east"});
  sim.crash_and_restart("west");
  EXPECT_THAT(tx.commit(),
              IsAborted(ErrorKind::aborted, "\"west\" has lost the transaction's work"));
  EXPECT_EQ(sim.value("east"), 0);
}

TEST(Commit, ARestartedStoreRefusesMoreWorkForWhatItLost) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  sim.crash_and_restart("east");
  sim.run_for(1s);
  EXPECT_THAT(tx.add("east", "other"), Fails(ErrorKind::aborted, "has lost"));
  EXPECT_EQ(tx.commit().outcome, Outcome::aborted);
  sim.expect_nothing_left();
}

TEST(Commit, AnUnknownResourceIsNamedAndTheRestAreFreed) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  tx.ending().voters = {"esat"};
  EXPECT_THAT(
      tx.commit(),
      IsAborted(
          ErrorKind::invalid,
          R"(no resource named "esat" has ever attached; the coordinator knows "east", "main")"));
  sim.expect_nothing_left();
}

TEST(Commit, ARepeatedRequestGetsTheFirstOnesAnswer) {
  Scenario sim{{}};
  Notebook voter{.vote = Vote::no};
  sim.add_application("service", [&](client::Agent& agent) { voter.host(agent, "voter"); });
  const rpc::Commit request{Tx{sim, "app"}.id(), {{"voter"}}};
  EXPECT_EQ(sim.ask("app", request)->outcome, Outcome::aborted);
  voter.vote = Vote::yes;
  EXPECT_EQ(sim.ask("app", request)->outcome, Outcome::aborted);
  EXPECT_THAT(sim.ask("onlooker", request),
              Fails(ErrorKind::invalid, "not minted on this connection"));
}

TEST(Commit, ReturnsOnlyOnceAUsersResourceHasAppliedIt) {
  Scenario sim{{}};
  Notebook slow{.commits_to_refuse = 5};
  sim.add_application("owner", [&](client::Agent& agent) { slow.host(agent, "slow"); });
  Tx tx{sim, "owner"};
  EXPECT_THAT(tx.write("slow", slow), Succeeds());
  EXPECT_THAT(tx.commit(), IsCommitted());
  EXPECT_THAT(slow.committed, ElementsAre(tx.id()));
}

TEST(Recovery, PreparedWorkHasAllItsLocksBackBeforeNewWork) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  EXPECT_THAT(tx.get("east", "read"), Succeeds());
  EXPECT_THAT(sim.await(tx.start(rpc::Scan{{.resource = "east"}, "a", "c"}, client::Access::read)),
              Succeeds());
  sim.storage(coordinator).sync_time = 5s;
  tx.start_commit();
  sim.run_until_prepared("east");
  sim.run_for(10ms);
  sim.storage(coordinator).sync_time = 1ms;
  sim.crash_and_restart("east");
  sim.network().block(coordinator, "east");

  // A client that knows where the store is, as the coordinator cannot say.
  Machine machine{sim.world(), "direct"};
  rpc::Link link{machine,
                 rpc::route_over_network(machine, "east", {{"east", Simulation::port}},
                                         [] { return std::string{Simulation::credential}; })};
  std::map<std::string, bool> written;
  link.connect([&](const Result<>&) {
    std::int64_t sequence = 100;
    for (const std::string key : {"n", "read", "b", "free"}) {
      TxId id = tx.id();
      id.sequence = ++sequence;
      link.call(rpc::Put{{"east", id, BranchId::none, 1s}, key},
                [&, key](const Result<rpc::Value>& put) { written[key] = static_cast<bool>(put); });
    }
  });
  sim.run_for(2s);
  EXPECT_EQ(written, (std::map<std::string, bool>{
                         {"n", false}, {"read", false}, {"b", false}, {"free", true}}));
}

TEST(Recovery, TheDecisionIsKeptUntilEachCommitIsDurable) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  const auto verdict = tx.start_commit();
  sim.run_until_decided();
  sim.storage("west").sync_time = 1min;
  EXPECT_THAT(*sim.await(verdict), IsCommitted());
  sim.run_for(5s);
  EXPECT_THAT(sim.unfinished().at(0).waiting_for, ElementsAre("west"));
}

TEST(Recovery, PhaseTwoWaitsAsLongAsItTakes) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  const auto verdict = tx.start_commit();
  sim.run_until_decided();
  sim.crash("west");
  EXPECT_THAT(*sim.await(verdict), IsCommitted());

  sim.run_for(1h);
  sim.crash_and_restart(coordinator);
  sim.run_for(1h);
  EXPECT_THAT(sim.unfinished().at(0).waiting_for, ElementsAre("west"));
  sim.restart("west");
  sim.expect_nothing_left();
  EXPECT_EQ(sim.value("west"), 1);
}

TEST(Recovery, AnEmptyDirectoryCannotAcknowledgeAnothersCommit) {
  Scenario sim{{"east", "west"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "west"});
  tx.start_commit();
  sim.run_until_decided();
  sim.crash("west");
  const Storage real = std::exchange(sim.storage("west"), {});
  sim.restart("west");
  sim.run_for(1min);
  EXPECT_THAT(sim.unfinished().at(0).waiting_for, ElementsAre("west"));

  sim.crash("west");
  sim.storage("west") = real;
  sim.restart("west");
  sim.expect_nothing_left();
  EXPECT_EQ(sim.value("west"), 1);
}

TEST(Recovery, AnEmptyDirectoryCannotTakeAStoresName) {
  Scenario sim{{"east"}};
  sim.drain_and_stop("east");
  sim.storage("east") = {};
  sim.restart("east");
  sim.run_for(1min);
  EXPECT_THAT((Tx{sim, "app"}.get("east", "n")), Fails(ErrorKind::unavailable, "is not connected"));
}

TEST(Recovery, AResourceIsToldToCommitWhatAnEarlierProcessPreparedBehindItsBack) {
  Scenario sim{{"east"}};
  Notebook old_process;
  Notebook new_process;
  sim.add_application("old", [&](client::Agent& agent) { old_process.host(agent, "shared"); });
  Tx tx{sim, "app"};
  tx.ending().voters = {"shared"};
  tx.start_commit();
  sim.run_until_decided();
  sim.crash("old");

  sim.add_application("new", [&](client::Agent& agent) {
    new_process.host(agent, "shared");
    new_process.prepared = old_process.prepared;
  });
  EXPECT_THAT(new_process.committed, ElementsAre(tx.id()));
}

TEST(Commit, WritesThatWaitForLocksAreBounded) {
  Scenario sim{{}};
  Tx holder{sim, "app"};
  holder.add_to_each({"main"});
  Tx tx{sim, "app"};
  const rpc::Put put{{.resource = "main"}, "n", std::string(limits::value_bytes, 'x')};
  const auto first = tx.start(put, client::Access::write);
  for (int i = 0; i < 64; ++i) tx.start(put, client::Access::write);
  EXPECT_THAT(sim.await(first),
              Fails(ErrorKind::overloaded, "256 MiB of requests waiting for locks"));
}

TEST(Clients, OneThatDiesFreesItsLocksAtOnce) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east", "main"});
  sim.crash("app");
  sim.run_for(10ms);
  EXPECT_EQ(sim.open_branches(), 0);
}

TEST(Clients, OneThatFallsSilentFreesItsLocksWithinItsPatience) {
  Scenario sim{{"east"}};
  Tx tx{sim, "app"};
  tx.add_to_each({"east"});
  sim.network().block("app", "east");
  sim.run_for(13s);
  EXPECT_EQ(sim.open_branches(), 0);
}

}  // namespace
}  // namespace assent::sim
