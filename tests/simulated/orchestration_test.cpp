// Orchestrations: messages, locks, starts, deployments, and what is refused.

#include "flows.h"

namespace assent::sim {
namespace {

using namespace shapes;

class Instances : public Flows {
 protected:
  Instances() { value_or_raise(sim.ask("caller", rpc::CreateQueue{"bank"})); }

  /// As the bank.
  Message take() {
    const Conversations talk{caller->client()};
    return transact(
               [&](Tx& tx) { return talk.receive(tx, "bank", {.max_messages = 1, .wait = 30s}); })
        .messages.at(0);
  }

  template <class Step>
  void as_bank(Step step) {
    const Conversations talk{caller->client()};
    transact([&](Tx& tx) { return step(talk, tx); });
  }

  std::int64_t open_dialogs() { return sim.ask("caller", rpc::ListQueues{})->back().dialogs; }
};

TEST_F(Instances, StartOnceForEachIdAndAreRemovedAfterTheirRetention) {
  deploy({{atomic("trip", mark("a")), 5min}});
  EXPECT_TRUE(start("1", {.round = 1}));
  EXPECT_FALSE(start("1", {.round = 2}));
  EXPECT_EQ(await("1").status, InstanceStatus::finished);
  sim.run_for(4min);
  EXPECT_FALSE(start("1", {.round = 3}));
  EXPECT_EQ(trail(), "a1 ");

  sim.crash("worker");
  sim.run_for(2min);
  EXPECT_THAT([&] { await("1"); }, ThrowsSaying<Error>("has no instance \"1\""));
  for (const char* table : {"qs", "qg", "qd", "qm", "qt"})
    EXPECT_EQ(sim.storage(coordinator).bytes_under(table), 0) << table;
}

TEST_F(Instances, TalkToAServiceAndKeepRepliesThatComeEarly) {
  deploy({scope("trip", send("ask", to("bank", "question"), key()), delay("nap", 1min),
                receive("first", reply_to("ask"), hear()),
                receive("second", reply_to("ask"), hear()), send("thank", after("ask"), key()))});
  start("1", {.key = "how much?"});
  const Message question = take();
  EXPECT_EQ(std::tie(question.type, question.body), std::tuple("question", "how much?"));
  for (const char* answer : {"30", "40"})
    as_bank(
        [&](const Conversations& talk, Tx& tx) { return talk.send(tx, question.dialog, answer); });
  EXPECT_THAT(state_of(await("1")).heard, ElementsAre("30", "40"));
  EXPECT_EQ(take().dialog, question.dialog);
  EXPECT_EQ(take().kind, MessageKind::ended);
  EXPECT_EQ(open_dialogs(), 0);
}

TEST_F(Instances, ADialogsErrorIsAnExceptionAndSilenceIsATimeout) {
  const auto note = [](Trip& trip, const DialogEnded& ended) { trip.round = ended.code(); };
  deploy({scope("trip", send("ask", to("bank"), key()),
                receive("answer", reply_to("ask"), hear()).timeout(1min))
              .on<DialogEnded>(note)});
  start("refused");
  const DialogId dialog = take().dialog;
  as_bank(
      [&](const Conversations& talk, Tx& tx) { return talk.end_with_error(tx, dialog, 42, ""); });
  EXPECT_EQ(state_of(await("refused")).round, 42);
  start("ignored");
  EXPECT_THAT(await("ignored").reason, HasSubstr("nothing came for \"answer\" within 1m"));
}

TEST_F(Instances, AnEventFindsItsInstanceByKeyWhicheverComesFirstAndOnlyOnce) {
  deploy({scope("trip", receive("wait", event("paid", key()), hear()))});
  start("waits", {.key = "a"});
  start("rival", {.key = "a"});
  publish("paid", "b", "early");
  publish("shipped", "a", "of another type");
  sim.run_for(1min);
  sim.crash_and_restart(coordinator);
  publish("paid", "a", "late");
  start("comes later", {.key = "b"});
  EXPECT_THAT(state_of(await("comes later")).heard, ElementsAre("early"));
  EXPECT_EQ(
      state_of(await("waits", 1min)).heard.size() + state_of(await("rival", 1min)).heard.size(), 1);
}

TEST_F(Instances, AnEventOutlastsALongDelay) {
  constexpr std::chrono::days trial{45};
  deploy({scope("trip", delay("trial", trial), receive("wait", event("paid", key()), hear()))});
  start("1", {.key = "a"});
  publish("paid", "a", "early");
  sim.run_for(1s);
  for (const std::string& name : std::vector<std::string>{coordinator, "east", "worker", "caller"})
    sim.machine(name).pause_for(trial);
  sim.run_for(trial + 1min);
  EXPECT_THAT(state_of(await("1")).heard, ElementsAre("early"));
}

TEST_F(Instances, AnIdleWorkerAbortsNothing) {
  deploy({scope("trip", delay("wait", 1s))});
  sim.run_for(10s);
  EXPECT_EQ(sim.ask("caller", rpc::AskStatus{})->totals.aborted, 0);
}

TEST_F(Instances, ALockIsHeldThroughWaitsBranchesAndIsReleasedAtTheEnd) {
  deploy({long_running("trip", lock("lock", key(), {.attempts = 3})
                                   .then(atomic("won", mark("won")), delay("hold", 10s))
                                   .otherwise(atomic("lost", mark("lost"))))});
  start("1", {1, "door"});
  sim.run_for(1s);
  EXPECT_EQ(sim.ask("caller", rpc::ListLeases{})->at(0).owner, "trip/1");
  start("2", {2, "door"});
  sim.run_for(8s);
  start("3", {3, "door"});
  await("3");
  EXPECT_EQ(trail(), "won1 lost2 won3 ");
  sim.run_for(1s);
  EXPECT_THAT(*sim.ask("caller", rpc::ListLeases{}), IsEmpty());
}

TEST_F(Instances, ALockThatHasPassedToAnotherIsLeftAlone) {
  deploy({scope("trip", lock("lock", key()), delay("hold", 1min), unlock("unlock", key()))});
  start("1", {.key = "door"});
  sim.run_for(1s);
  value_or_raise(sim.ask("caller", rpc::BreakLease{"door"}));
  value_or_raise(sim.ask("caller", rpc::LockLease{{}, "door", "someone", 1h}));
  EXPECT_EQ(await("1").status, InstanceStatus::finished);
  EXPECT_EQ(sim.ask("caller", rpc::ListLeases{})->at(0).owner, "someone");
}

TEST_F(Instances, DecideSuspendStartAndTerminate) {
  const Orchestration<Trip> child = atomic("child", mark("child"));
  deploy({scope("trip",
                decide("first?", [](const Trip& trip) { return trip.round == 1; })
                    .then(suspend("ask", "needs approval"))
                    .otherwise(terminate("stop", "not the first")),
                shapes::start("call", child, key(), [](const Trip&) { return Trip{5}; })),
          child});
  start("1", {1, "c"});
  start("2", {2, "d"});
  EXPECT_EQ(std::tuple(await("2").status, await("2").reason),
            std::tuple(InstanceStatus::terminated, "not the first"));
  EXPECT_EQ(await("1").reason, "needs approval");
  EXPECT_EQ(resume("1").status, InstanceStatus::finished);
  sim.run_for(1s);
  EXPECT_EQ(trail(), "child5 ");
}

TEST_F(Instances, KeepTheirPlaceThroughADeploymentOrSuspendIfItIsGone) {
  const auto nap = [] { return delay("nap", 1min); };
  deploy({long_running("trip", atomic("a", mark("a")), nap())});
  start("1");
  sim.run_for(1s);
  deploy({long_running("trip", atomic("a", mark("a")), atomic("nap", mark("not a delay")))});
  EXPECT_THAT(await("1").reason, HasSubstr("needs the shape \"nap\""));
  deploy({long_running("trip", atomic("before", mark("skipped")), nap(), atomic("b", mark("b")))});
  EXPECT_EQ(resume("1").status, InstanceStatus::finished);
  EXPECT_EQ(trail(), "a0 b0 ");
}

TEST_F(Instances, SuspendRatherThanSkipOrRepeatAShapeThatHasMoved) {
  const auto nap = [] { return delay("nap", 1min); };
  const auto a = [&] { return atomic("a", mark("a")); };
  const auto b = [&] { return atomic("b", mark("b")); };
  deploy({long_running("trip", a(), nap(), b())});
  start("1");
  sim.run_for(1s);
  deploy({long_running("trip", nap(), sequence("later", a(), b()))});
  EXPECT_THAT(await("1").reason, HasSubstr("has moved \"a\""));
  deploy({long_running("trip", a(), b(), nap())});
  EXPECT_THAT(resume("1").reason, HasSubstr("has moved \"b\""));
  EXPECT_EQ(trail(), "a0 ");
}

TEST_F(Instances, ACompensationGoesOnWithTheDialogOfItsOwnRound) {
  const auto round = [](const Trip& trip) { return std::to_string(trip.round); };
  run(long_running("trip",
                   loop(
                       "twice", [](const Trip& trip) { return trip.round < 2; },
                       atomic("booking", next_round(), send("book", to("bank"), round))
                           .compensation(send("cancel", after("book"), round))),
                   step("choke", choke()))
          .on<std::exception>(compensate("undo")));
  std::map<DialogId, std::string> heard;
  for (int count = 0; count < 6; ++count) {
    const Message message = take();
    heard[message.dialog] += message.body;
  }
  EXPECT_THAT(heard, ElementsAre(testing::Pair(testing::_, "11"), testing::Pair(testing::_, "22")));
}

TEST_F(Instances, ABranchThatWaitsForAnEventDoesNotHoldUpItsPublisher) {
  const auto call_service = [this](Trip&) -> Awaitable<> {
    Client& client = workers.back().client();
    const auto answer = [&](Tx& tx) {
      return Orchestrations{client}.publish(tx, "trip", "e", "", "ok");
    };
    co_await client.async_atomically(answer);
  };
  const Instance done =
      run(scope("trip", parallel("both", receive("wait", event("e", key()), hear()),
                                 step("ask", call_service))));
  EXPECT_THAT(state_of(done).heard, ElementsAre("ok"));
}

TEST_F(Instances, OneThatKeepsKillingItsWorkerIsSuspended) {
  int runs = 0;
  deploy({scope("trip", step("poison", [&](Trip&) {
                  ++runs;
                  return workers.back().sleep_for(1s);
                }))});
  start("1");
  for (int death = 1; death <= 5; ++death) {
    sim.run_until([&] { return runs == death; });
    sim.crash_and_restart("worker");
  }
  EXPECT_THAT(await("1").reason, HasSubstr("no worker could finish its turn"));
  EXPECT_EQ(resume("1").status, InstanceStatus::finished);
}

TEST_F(Instances, AStateThatDoesNotFitSuspendsAndNamesTheMember) {
  deploy({scope("trip")});
  sim.run_for(1s);
  for (const auto& [state, complaint] :
       {std::pair{R"({"rounds":1})", "\"rounds\": the state has no such member"},
        {R"({"heard":[1]})", "\"heard\": "},
        {"{", "not JSON"}}) {
    transact([&, state = state](Tx& tx) { return flows().start(tx, "trip", state, state); });
    EXPECT_THAT(await(state).reason, HasSubstr(complaint));
  }
}

TEST_F(Instances, ADefinitionThatMakesNoSenseIsRefused) {
  const auto refuses = [](auto shape, const char* why) {
    EXPECT_THAT([&] { Orchestration<Trip>{shape}; }, ThrowsSaying<Error>(why));
  };
  const auto ask = [] { return send("ask", to("bank"), key()); };
  const auto answer = [] { return receive("answer", reply_to("ask"), hear()); };
  refuses(scope("trip", delay("a", 1s), sequence("b", delay("a", 1s))),
          "two shapes have this name");
  refuses(atomic("trip", ask(), answer()), "sends nothing until it commits");
  refuses(atomic("trip", answer(), ask()), "sends nothing until it commits");
  refuses(atomic("trip").compensation(sequence("undo")), "outermost");
  refuses(scope("trip", answer()), "no send named \"ask\"");
  refuses(long_running("trip", compensate("undo")), "belongs in a handler");
  refuses(long_running("trip").on<Error>(compensate("undo", "x")), "\"x\" is not a transactional");
  refuses(scope("a trip"), "an orchestration's name");
  refuses(atomic("trip").options({.retries = -1}), "cannot be negative");
}

struct Rich {
  double price = 0;
  std::optional<std::map<std::string, std::vector<Trip>>> trips;
  Isolation level = Isolation::serializable;
  std::chrono::seconds span{};
  std::vector<bool> flags;
  std::uint64_t large = 0;
  std::string bytes = "default";
};
BOOST_DESCRIBE_STRUCT(Rich, (), (price, trips, level, span, flags, large, bytes))

TEST(State, ComesBackExactlyAndNewMembersHaveTheirDefaults) {
  std::mt19937_64 random{1};  // NOLINT(cert-msc*)
  for (int round = 0; round < 2000; ++round) {
    Rich rich{std::bit_cast<double>(random()),
              {{{"k", {{3, "x"}}}}},
              Isolation::read_committed,
              5s,
              {true, false},
              random(),
              std::string(2, '\0')};
    rich.bytes.push_back(static_cast<char>(round));
    const auto back = orchestration::load<Rich>(orchestration::save(rich));
    EXPECT_TRUE(back.price == rich.price || std::isnan(rich.price)) << rich.price;
    EXPECT_EQ(std::tie(back.level, back.span, back.flags, back.large, back.bytes),
              std::tie(rich.level, rich.span, rich.flags, rich.large, rich.bytes));
    EXPECT_EQ(back.trips.value().at("k").at(0).key, "x");
  }
  const auto old = orchestration::load<Rich>(R"({"price": 2.5, "trips": {"k": [{"round": 1}]}})");
  EXPECT_EQ(std::tie(old.price, old.bytes), std::tuple(2.5, "default"));
}

}  // namespace
}  // namespace assent::sim
