// A store that has fallen behind, as a pause leaves a simulated one.

#include "scenario.h"

namespace assent::sim {
namespace {

class Overload : public testing::Test {
 protected:
  static constexpr std::size_t always_admitted = 2;

  void open(std::size_t count) {
    while (waiting.size() < count) {
      Tx& tx = waiting.emplace_back(sim, "app");
      ASSERT_THAT(tx.add("east", to_string(tx.id())), Succeeds());
    }
  }

  Result<rpc::Value> add_when_behind(Duration lag, Tx tx) {
    sim.machine("east").pause_for(lag);
    return tx.add("east", to_string(tx.id()));
  }
  Result<rpc::Value> begin_when_behind(Duration lag) { return add_when_behind(lag, {sim, "app"}); }

  static auto is_shed() { return Fails(ErrorKind::overloaded, "more load than it can carry"); }

  Scenario sim{{"east", "west"}, {.store_max_open = 16 * always_admitted}};
  std::vector<Tx> waiting;
};

TEST_F(Overload, ABurstIsWaitedOut) {
  open(always_admitted + 1);
  EXPECT_THAT(begin_when_behind(1500ms), Succeeds());
}

TEST_F(Overload, SomeAreAdmittedHoweverFarBehindItIs) {
  open(always_admitted);
  EXPECT_THAT(begin_when_behind(3s), Succeeds());
}

TEST_F(Overload, ItRefusesWheneverItIsBehindUntilTheRefusalsCease) {
  open(always_admitted + 1);
  EXPECT_THAT(begin_when_behind(3s), is_shed());
  EXPECT_THAT(begin_when_behind(100ms), is_shed());
  EXPECT_THAT(begin_when_behind(0ms), Succeeds());

  sim.run_for(2s);
  EXPECT_THAT(begin_when_behind(100ms), Succeeds());
}

TEST_F(Overload, ThoseThatAreUnderWayGoOn) {
  open(always_admitted + 1);
  Tx elsewhere{sim, "app"};
  ASSERT_THAT(elsewhere.add("west", "n"), Succeeds());

  EXPECT_THAT(add_when_behind(3s, elsewhere), Succeeds());
  EXPECT_THAT(add_when_behind(3s, waiting.front()), Succeeds());
  EXPECT_THAT(elsewhere.commit(), IsCommitted());
}

TEST_F(Overload, ThoseFromElsewhereHaveAShareAndLeaveTheRestTheirs) {
  const auto from_elsewhere = [&] {
    Tx& tx = waiting.emplace_back(sim, "app");
    EXPECT_THAT(tx.add("west", to_string(tx.id())), Succeeds());
    return add_when_behind(3s, tx);
  };
  while (waiting.size() <= 4 * always_admitted) ASSERT_THAT(from_elsewhere(), Succeeds());
  EXPECT_THAT(from_elsewhere(), is_shed());
  EXPECT_THAT(begin_when_behind(3s), Succeeds());

  waiting.front().abort();
  EXPECT_THAT(from_elsewhere(), Succeeds());
}

}  // namespace
}  // namespace assent::sim
