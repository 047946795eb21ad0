#include <rapidcheck.h>

#include <assent/deadlock/detector.h>

#include "support/matchers.h"

namespace assent::deadlock {
namespace {

/// The higher its number, the younger a transaction is. It is also the ticket of its wait.
LockWait waits(int waiter, const std::vector<int>& holders) {
  LockWait wait{{.sequence = waiter}, rpc::microseconds{waiter}, Ticket{waiter}, {"k"}};
  for (const int holder : holders)
    wait.blockers.push_back({{.sequence = holder}, Ticket{100 + holder}, true});
  return wait;
}

class Detection : public testing::Test {
 protected:
  std::set<int> report(const std::string& resource, const std::vector<LockWait>& list) {
    const auto is_over = [this](const TxId& tx) { return tx.sequence == aborted; };
    std::set<int> victims;
    for (const rpc::Ruling& ruling : detector.on_report(resource, list, now, is_over).rulings)
      victims.insert(static_cast<int>(ruling.wait));
    return victims;
  }

  /// Has each resource report a few times.
  std::set<int> victims(const std::map<std::string, std::vector<LockWait>>& resources) {
    std::set<int> all;
    for (int round = 0; round < 4; ++round) {
      for (const auto& [name, list] : resources) all.merge(report(name, list));
    }
    return all;
  }

  Detector detector;
  Instant now;
  int aborted = -1;
};

TEST_F(Detection, AWaitThatEndedBeforeTheOtherBeganIsNoCycle) {
  for (int i = 0; i < 5; ++i) report("east", {waits(1, {2})});
  for (int i = 0; i < 5; ++i) EXPECT_THAT(report("west", {waits(2, {1})}), IsEmpty());

  // This one may have been made before the other wait began, and delayed.
  report("east", {waits(1, {2})});
  EXPECT_THAT(report("west", {waits(2, {1})}), IsEmpty());

  report("east", {waits(1, {2})});
  EXPECT_THAT(report("west", {waits(2, {1})}), ElementsAre(2));
}

TEST_F(Detection, WaitsThatComeAndGoAreNotOneLongWait) {
  for (int i = 0; i < 10; ++i) {
    LockWait fresh = waits(1, {2});
    fresh.ticket = Ticket{1000 + i};
    report("east", {fresh});
    EXPECT_THAT(report("west", {waits(2, {1})}), IsEmpty());
  }
}

TEST_F(Detection, ASilentResourceHoldsUpNoOtherCycleForLong) {
  report("silent", {waits(3, {4})});
  EXPECT_THAT(victims({{"east", {waits(1, {2})}}, {"west", {waits(2, {1})}}}), ElementsAre(2));

  const std::map<std::string, std::vector<LockWait>> entangled{{"east", {waits(4, {3, 5})}},
                                                               {"west", {waits(5, {4})}}};
  EXPECT_THAT(victims(entangled), IsEmpty());
  now += 2s;
  EXPECT_THAT(victims(entangled), ElementsAre(5));
}

TEST_F(Detection, ACycleThatAnAbortHasEndedHasNoVictim) {
  aborted = 1;
  EXPECT_THAT(victims({{"east", {waits(1, {2})}}, {"west", {waits(2, {3}), waits(3, {1})}}}),
              IsEmpty());
}

TEST_F(Detection, OneVictimServesForTwoCycles) {
  EXPECT_THAT(victims({{"east", {waits(1, {2}), waits(3, {2})}}, {"west", {waits(2, {1, 3})}}}),
              ElementsAre(2));
}

TEST_F(Detection, ACycleThatIsProvedFirstWaitsForAVictimThatWillBreakItToo) {
  EXPECT_THAT(victims({{"east", {waits(3, {4, 1}), waits(4, {3})}},
                       {"north", {waits(1, {0})}},
                       {"west", {waits(0, {3})}}}),
              ElementsAre(3));
}

using Edges = std::map<int, std::vector<int>>;

bool is_on_a_cycle(const Edges& edges, int start, const std::function<bool(int)>& may_pass) {
  std::set<int> reached;
  const std::function<void(int)> visit = [&](int from) {
    for (const int to : edges.at(from)) {
      if ((to == start || may_pass(to)) && reached.insert(to).second) visit(to);
    }
  };
  visit(start);
  return reached.contains(start);
}

TEST_F(Detection, BreaksEveryCycleWithVictimsThatAreAllNeeded) {
  EXPECT_TRUE(rc::check([&] {
    constexpr int count = 8;
    Edges edges;
    std::map<std::string, std::vector<LockWait>> resources;
    for (int tx = 0; tx < count; ++tx) {
      const auto other =
          rc::gen::distinctFrom(rc::gen::resize(100, rc::gen::inRange(0, count)), tx);
      edges[tx] = *rc::gen::resize(2, rc::gen::unique<std::vector<int>>(other));
      resources[*rc::gen::element<std::string>("east", "west", "north")].push_back(
          waits(tx, edges[tx]));
    }
    detector = Detector{};
    const std::set<int> chosen = victims(resources);
    for (int tx = 0; tx < count; ++tx) {
      const bool is_needed = is_on_a_cycle(
          edges, tx, [&](int other) { return other < tx && !chosen.contains(other); });
      RC_ASSERT(chosen.contains(tx) == is_needed);
    }
  }));
}

}  // namespace
}  // namespace assent::deadlock
