// Orchestrations' scopes: retries, suspension, handlers, timeouts and compensation.

#include "flows.h"

namespace assent::sim {
namespace {

using namespace shapes;

class Scopes : public Flows {};

TEST_F(Scopes, OneRuns22TimesTwoSecondsApartSuspendsAndAfterResumingRuns22More) {
  std::vector<Instant> runs;
  const auto refuse = [&](Tx&, Trip&) -> Awaitable<> {
    runs.push_back(sim.world().now());
    throw RetryTransactionException{"not yet"};
  };
  const Instance first = run(atomic("trip", next_round(), mark("never"), refuse));
  EXPECT_EQ(first.status, InstanceStatus::suspended);
  EXPECT_THAT(first.reason, HasSubstr("aborted 22 times; the last: not yet"));
  EXPECT_EQ(first.attempts, 22);
  ASSERT_EQ(runs.size(), 22);
  for (std::size_t index = 1; index < runs.size(); ++index)
    EXPECT_THAT(runs[index] - runs[index - 1], AllOf(testing::Ge(2s), testing::Lt(2100ms)));

  sim.run_for(10min);
  EXPECT_EQ(runs.size(), 22);
  EXPECT_EQ(resume("1").status, InstanceStatus::suspended);
  EXPECT_EQ(runs.size(), 44);
  EXPECT_EQ(state_of(await("1")).round, 0);
  EXPECT_EQ(trail(), "");
}

TEST_F(Scopes, TheCountSurvivesRestartsOfTheWorkersAndTheServer) {
  int runs = 0;
  const auto refuse = [&](Tx&, Trip&) -> Awaitable<> {
    ++runs;
    throw RetryTransactionException{};
  };
  deploy({atomic("trip", refuse)});
  start("1");
  for (const std::string& party : {std::string{"worker"}, coordinator}) {
    const int before = runs;
    sim.run_until([&] { return runs == before + 5; });
    sim.run_for(500ms);
    EXPECT_EQ(await("1", 0s).attempts, runs);
    sim.crash_and_restart(party);
  }
  EXPECT_EQ(await("1").status, InstanceStatus::suspended);
  EXPECT_EQ(runs, 22);
}

TEST_F(Scopes, ACommitThatAParticipantFailsIsRetriedAndTakesEffectOnce) {
  int runs = 0;
  const auto lose_the_store = [&](Tx&, Trip&) -> Awaitable<> {
    if (++runs == 1) sim.network().reset("east");
    co_return;
  };
  const Instance done = run(atomic("trip", next_round(), mark("a"), lose_the_store));
  EXPECT_EQ(std::tuple(done.status, runs, state_of(done).round, trail()),
            std::tuple(InstanceStatus::finished, 2, 1, "a1 "));
}

TEST_F(Scopes, AnyOtherExceptionSuspendsAtOnceAndResumingRestartsOnlyThatScope) {
  int runs = 0;
  const auto fail_once = [&](Tx&, Trip&) -> Awaitable<> {
    if (++runs == 1) throw std::range_error{"bad data"};
    co_return;
  };
  const Instance stuck = run(long_running("trip", atomic("a", mark("a")),
                                          atomic("b", next_round(), mark("b"), fail_once)));
  EXPECT_THAT(stuck.reason, HasSubstr("bad data"));
  EXPECT_THAT(stuck.position, ElementsAre("trip", "b"));
  EXPECT_EQ(resume("1").status, InstanceStatus::finished);
  EXPECT_EQ(trail(), "a0 b1 ");
}

TEST_F(Scopes, AnAtomicScopeHasItsOwnOptionsAndItsTimeoutSuspendsPastAnyHandler) {
  int runs = 0;
  const auto dawdle = [&](Tx& tx, Trip&) {
    ++runs;
    EXPECT_EQ(tx.isolation(), Isolation::read_committed);
    return workers.back().sleep_for(20s);
  };
  const Instance stuck = run(
      long_running("trip", atomic("slow", mark("slow"), dawdle)
                               .options({.isolation = Isolation::read_committed, .timeout = 1s}))
          .on<std::exception>(atomic("handler", mark("handled"))));
  EXPECT_THAT(stuck.reason, HasSubstr("ran past its timeout of 1s"));
  EXPECT_EQ(std::tuple(runs, trail()), std::tuple(1, ""));
}

TEST_F(Scopes, AreCompensatedOnceEachInReverseWithTheStateOfTheirCommit) {
  const auto below_three = [](const Trip& trip) { return trip.round < 3; };
  const auto note = [](Trip& trip, const std::range_error& error) { trip.key = error.what(); };
  const Instance done =
      run(long_running(
              "trip", atomic("first", mark("a")).compensation(mark("-a")),
              long_running("rounds",
                           loop("loop", below_three,
                                atomic("round", next_round(), mark("r")).compensation(mark("-r")))),
              long_running("unfinished", atomic("last", mark("z")).compensation(mark("-z")),
                           step("choke", choke())))
              .on<std::logic_error>(atomic("wrong handler", mark("wrong")))
              .on<std::range_error>(note, compensate("undo"), compensate("undo again")));
  EXPECT_EQ(trail(), "a0 r1 r2 r3 z3 -z3 -r3 -r2 -r1 -a0 ");
  EXPECT_EQ(std::tuple(done.status, state_of(done).round, state_of(done).key),
            std::tuple(InstanceStatus::finished, 3, "it choked"));
}

TEST_F(Scopes, ACustomCompensationReplacesTheOrder) {
  run(long_running("trip",
                   long_running("booking", atomic("a", mark("a")).compensation(mark("-a")),
                                atomic("b", mark("b")).compensation(mark("-b")))
                       .compensation(compensate("a first", "a"), atomic("between", mark("and")),
                                     compensate("the rest")),
                   step("choke", choke()))
          .on<std::exception>(compensate("undo")));
  EXPECT_EQ(trail(), "a0 b0 -a0 and0 -b0 ");
}

TEST_F(Scopes, ACompensationThatFailsGoesOnFromThereWhenResumed) {
  int runs = 0;
  const auto fail_once = [&](Trip&) {
    if (++runs == 1) throw std::range_error{"not now"};
  };
  const Instance stuck =
      run(long_running("trip",
                       atomic("a", mark("a"))
                           .compensation(atomic("half", next_round(), mark("half")),
                                         step("flaky", fail_once), atomic("rest", mark("rest"))),
                       step("choke", choke()))
              .on<std::exception>(compensate("undo")));
  EXPECT_THAT(stuck.position, ElementsAre("trip", "undo", "flaky"));
  EXPECT_EQ(resume("1").status, InstanceStatus::finished);
  EXPECT_EQ(trail(), "a0 half1 rest1 ");
}

TEST_F(Scopes, ALongRunningOnesTimeoutEndsAllItsBranchesAndCompensatesByCompletion) {
  run(long_running(
          "trip",
          parallel(
              "both",
              sequence("slow", delay("nap", 1s), atomic("b", mark("b")).compensation(mark("-b")),
                       delay("sleep", 1h), atomic("never", mark("never"))),
              long_running("quick", atomic("a", mark("a")).compensation(mark("-a")),
                           delay("doze", 2s), atomic("c", mark("c")).compensation(mark("-c")),
                           delay("rest", 1h))))
          .timeout(5s)
          .on<TimeoutException>(compensate("undo")));
  EXPECT_EQ(trail(), "a0 b0 c0 -c0 -b0 -a0 ");
}

TEST_F(Scopes, ATimeoutWithNoHandlerSuspendsAndResumingGivesFreshTime) {
  const Instance stuck =
      run(long_running("trip", atomic("a", mark("a")), delay("nap", 8s), atomic("b", mark("b")))
              .timeout(5s));
  EXPECT_THAT(stuck.reason, HasSubstr("\"trip\" ran past its timeout of 5s"));
  EXPECT_EQ(resume("1").status, InstanceStatus::finished);
  EXPECT_EQ(trail(), "a0 b0 ");
}

TEST_F(Scopes, ABranchNeverSeesAnothersFailedScope) {
  const auto spoil = [](Tx&, Trip& trip) -> Awaitable<> {
    trip.round = 99;
    throw RetryTransactionException{};
  };
  const auto below_three = [](const Trip& trip) { return trip.round < 3; };
  run(long_running("trip",
                   parallel("both", atomic("spoiler", spoil).options({.retry_delay = 0s}),
                            loop("loop", below_three, atomic("round", next_round(), mark("r"))))));
  EXPECT_EQ(trail(), "r1 r2 r3 ");
}

TEST_F(Scopes, AnAtomicOneWaitsForItsReceivesWithNothingHeldAndTakesThemTogether) {
  deploy({atomic("trip", mark("a"), receive("first", event("one", key()), hear()),
                 receive("second", event("two", key()), hear()),
                 receive("third", event("three", key()), hear())
                     .timeout(1min, step("default", [](Trip& trip) { trip.round = 7; })))});
  start("1", {.key = "k"});
  publish("one", "k", "1");
  EXPECT_THAT(state_of(await("1", 2min)).heard, IsEmpty());
  EXPECT_EQ(trail(), "");
  publish("two", "k", "2");
  const Trip trip = state_of(await("1"));
  EXPECT_THAT(trip.heard, ElementsAre("1", "2"));
  EXPECT_EQ(std::tuple(trip.round, trail()), std::tuple(7, "a0 "));
}

TEST_F(Scopes, AnAtomicOneThatNeedsTwoOfAKindRestsUntilItHasBoth) {
  int runs = 0;
  deploy({atomic("trip", step("count", [&](Trip&) { ++runs; }),
                 receive("first", event("e", key()), hear()),
                 receive("second", event("e", key()), hear()))});
  sim.run_for(1s);
  publish("e", "", "1");
  start("1");
  sim.run_for(1min);
  EXPECT_EQ(runs, 1);
  publish("e", "", "2");
  EXPECT_THAT(state_of(await("1")).heard, ElementsAre("1", "2"));
}

TEST_F(Scopes, TimeSpentSuspendedDoesNotCountTowardsATimeout) {
  run(long_running("trip", suspend("ask", "why"), atomic("a", mark("a"))).timeout(1min));
  sim.run_for(5min);
  EXPECT_EQ(resume("1").status, InstanceStatus::finished);
}

TEST_F(Scopes, AConditionThatWouldAnswerOtherwiseCannotHideAFailure) {
  int asked = 0;
  const Instance stuck = run(scope("trip", decide("coin", [&](const Trip&) {
                                             return ++asked == 1;
                                           }).then(step("choke", choke()))));
  EXPECT_EQ(std::tuple(stuck.status, asked), std::tuple(InstanceStatus::suspended, 1));
}

TEST_F(Scopes, AStepsOwnUnknownOutcomeIsAnExceptionLikeAnyOther) {
  const auto lose = [](Trip&) {
    throw OutcomeUnknown{{ErrorKind::unknown_outcome, "who knows"}, {}};
  };
  EXPECT_THAT(run(scope("trip", step("lose", lose))).reason,
              HasSubstr("no handler caught: who knows"));
}

TEST_F(Scopes, OneThatHangsIsSuspendedAndNotRunBesideItself) {
  int runs = 0;
  const auto hang = [&](Trip&) {
    ++runs;
    return workers.back().sleep_for(24h);
  };
  EXPECT_THAT(run(scope("trip", step("hang", hang))).reason, HasSubstr("ran past its timeout"));
  EXPECT_EQ(runs, 1);
}

TEST_F(Scopes, AStateThatOutgrowsItsLimitFailsItsScope) {
  const auto swell = [](Trip& trip) { trip.key.assign(limits::value_bytes, 'x'); };
  const Instance stuck = run(scope("trip", step("swell", swell)));
  EXPECT_THAT(stuck.reason, HasSubstr("over their limit of 4000 KiB"));
  EXPECT_EQ(state_of(stuck).key, "");
}

}  // namespace
}  // namespace assent::sim
