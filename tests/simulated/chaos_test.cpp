#include <boost/mp11/algorithm.hpp>

#include <assent/sim/trial.h>

#include "support/matchers.h"

namespace assent::sim {
namespace {

using check::Promise;

std::set<Promise> broken(const std::vector<check::Violation>& violations) {
  std::set<Promise> promises;
  for (const check::Violation& violation : violations) promises.insert(violation.promise);
  return promises;
}

TEST(Chaos, EveryPlantedBugIsCaughtOnEverySeed) {
  const std::map<Plant, Promise> meant_for{{Plant::unsynced_decision, Promise::stability},
                                           {Plant::unsynced_prepare, Promise::agreement},
                                           {Plant::early_unlock, Promise::isolation},
                                           {Plant::no_range_locks, Promise::isolation},
                                           {Plant::dropped_commit, Promise::agreement},
                                           {Plant::false_abort, Promise::stability},
                                           {Plant::blind_retry, Promise::once},
                                           {Plant::double_add, Promise::once},
                                           {Plant::stuck_commit, Promise::liveness},
                                           {Plant::overstayed_lease, Promise::exclusion},
                                           {Plant::unfenced_write, Promise::exclusion},
                                           {Plant::unsynced_grant, Promise::token_order},
                                           {Plant::skipped_message, Promise::order},
                                           {Plant::unsynced_message, Promise::exclusion},
                                           {Plant::unscoped_write, Promise::once}};
  ASSERT_EQ(meant_for.size() + 1,
            boost::mp11::mp_size<boost::describe::describe_enumerators<Plant>>::value);
  for (const auto& [plant, promise] : meant_for) {
    SCOPED_TRACE(boost::describe::enum_to_string(plant, ""));
    std::set<Promise> all;
    for (std::uint64_t seed = 1; seed <= 2; ++seed) {
      std::set<Promise> found = broken(run_trial(seed, workload_for(plant), plant).violations);
      EXPECT_THAT(found, Not(IsEmpty())) << "seed " << seed;
      all.merge(found);
    }
    EXPECT_TRUE(all.contains(promise));
  }
}

TEST(Chaos, EveryFaultAndRarePathIsReached) {
  constexpr std::size_t kinds = 39;
  Tally reached;
  for (std::uint64_t seed = 1; seed <= 300 && reached.size() < kinds; ++seed) {
    for (const Workload workload :
         {Workload::append, Workload::lease, Workload::conversation, Workload::orchestration})
      reached.merge(run_trial(seed, workload).tally);
  }
  EXPECT_EQ(reached.size(), kinds) << testing::PrintToString(reached);
}

TEST(Chaos, ASeedReplaysExactly) {
  const auto trace_of = [](std::uint64_t seed) {
    std::string trace;
    run_trial(seed, static_cast<Workload>(seed % 4), Plant::none,
              [&](const std::string& line) { trace += line + '\n'; });
    return trace;
  };
  for (std::uint64_t seed = 1; seed <= 5; ++seed) EXPECT_EQ(trace_of(seed), trace_of(seed));
  EXPECT_NE(trace_of(1), trace_of(5));
}

/// Each of two attempts reads the list that the other then appends to.
check::History write_skew(Isolation level, const check::List& at_first) {
  check::History history{level};
  const Outcome yes = Outcome::committed;
  history.attempts = {{{.sequence = 0}, 0, {"x"}, {{"y", at_first}}, yes, yes},
                      {{.sequence = 1}, 1, {"y"}, {{"x", at_first}}, yes, yes}};
  history.final_lists = {{"x", at_first}, {"y", at_first}};
  history.final_lists["x"].push_back(0);
  history.final_lists["y"].push_back(1);
  if (!at_first.empty()) history.attempts.push_back({{.sequence = 2}, 2, {"x", "y"}, {}, yes, yes});
  return history;
}

TEST(Chaos, TheCheckerForbidsWhatEachLevelDoes) {
  for (const Isolation level : all_levels) {
    EXPECT_EQ(broken(judge(write_skew(level, {2}))).contains(Promise::isolation),
              level != Isolation::read_committed);
    EXPECT_EQ(broken(judge(write_skew(level, {}))).contains(Promise::isolation),
              level == Isolation::serializable);
  }
  check::History dirty = write_skew(Isolation::read_committed, {});
  dirty.attempts[0].reads = {{"y", {1}}};
  dirty.attempts[1].reads = {{"x", {0}}};
  EXPECT_THAT(broken(judge(dirty)), ElementsAre(Promise::isolation));
}

TEST(Chaos, TheCheckerCountsEachMessage) {
  const auto judged = [](const std::vector<std::int64_t>& received) {
    check::History history{.attempts = {{.told = Outcome::committed}},
                           .turns = {{0, 2, false, 0, {1, 2}}, {0, 2, true, 0, received}}};
    return broken(judge(history));
  };
  EXPECT_THAT(judged({1, 2}), IsEmpty());
  EXPECT_THAT(judged({1}), ElementsAre(Promise::delivery));
  EXPECT_THAT(judged({2, 1}), ElementsAre(Promise::order));
  EXPECT_THAT(judged({1, 2, 2}), ElementsAre(Promise::once, Promise::order));
}

TEST(Chaos, TheCheckerForbidsStaleReadsAtEveryLevel) {
  check::History stale = write_skew(Isolation::read_committed, {});
  stale.attempts[0].ended = 1;
  stale.attempts[1].began = 2;
  stale.attempts[1].ended = 3;
  EXPECT_THAT(judge(stale).at(0).evidence, HasSubstr("whose commit had already returned"));

  check::History blind = write_skew(Isolation::read_committed, {});
  blind.attempts[0].note_read("x", "", 0);
  EXPECT_THAT(judge(blind).at(0).evidence, HasSubstr("did not see its own write"));
}

}  // namespace
}  // namespace assent::sim
