// Each path through the protocol, with each party failing in each way at each step.

#include <algorithm>

#include "simulated/scenario.h"

namespace assent::sim {
namespace {

/// What a transaction touches. Its owner hosts "near", and a service that joins hosts "far".
struct Path {
  std::string name;
  std::vector<std::string> writes;
  std::vector<std::string> reads;
  bool uses_near = false;
  bool uses_far = false;
  bool takes_named_lock = false;
  std::vector<std::string> parties;
};

// NOLINTNEXTLINE(readability-identifier-naming)
void PrintTo(const Path& path, std::ostream* out) {
  *out << path.name;
}

enum class Fault : std::uint8_t {
  crash_losing_write,
  crash_keeping_write,
  crash_twice,
  reset,
  silence,
  shut_down
};
BOOST_DESCRIBE_ENUM(Fault, crash_losing_write, crash_keeping_write, crash_twice, reset, silence,
                    shut_down)

class Trial {
 public:
  Trial(const Path& path, std::uint64_t seed)
      : path_{path}, sim_{{"east", "west"}, {.seed = seed}} {
    sim_.add_application("owner", [this](client::Agent& agent) { near_.host(agent, "near"); });
    sim_.add_application("service", [this](client::Agent& agent) { far_.host(agent, "far"); });
  }

  /// Returns false if the commit was over, and forgotten, in fewer steps.
  bool run(const std::string& party, Fault fault, int steps) {
    Tx tx{sim_, "owner"};
    work(tx);
    const Future<rpc::Verdict> verdict = tx.start_commit();
    const Instant all_quiet = sim_.world().now() + 100ms;
    for (int step = 0; step < steps; ++step) {
      if (!sim_.world().step(all_quiet)) return false;
    }
    const bool owner_dies = party == "owner" && fault <= Fault::crash_twice;
    inflict(party, fault);
    sim_.run_for(15s);
    EXPECT_TRUE(verdict->has_value() || owner_dies) << "the caller was never answered";
    check(tx.id(), *verdict);
    return true;
  }

 private:
  void work(Tx& tx) {
    tx.add_to_each(path_.writes);
    for (const std::string& store : path_.reads) EXPECT_THAT(tx.get(store, "n"), Succeeds());
    if (path_.uses_near) {
      EXPECT_THAT(tx.write("near", near_), Succeeds());
    }
    if (path_.takes_named_lock) {
      const rpc::TakeLock lock{{std::string{rpc::named_locks}}, {"name"}};
      EXPECT_THAT(sim_.await(tx.start(lock, client::Access::write)), Succeeds());
    }
    if (!path_.uses_far) return;
    Tx part = *tx.invite("service");
    EXPECT_THAT(part.write("far", far_), Succeeds());
    EXPECT_THAT(part.add("west", "theirs"), Succeeds());
    EXPECT_EQ(part.commit().outcome, Outcome::pending);
  }

  void inflict(const std::string& party, Fault fault) {
    if (fault == Fault::reset) return sim_.network().reset(party);
    if (fault == Fault::silence) {
      for (const std::string& other : path_.parties) sim_.network().block(party, other);
      sim_.run_for(3s);
      return sim_.network().unblock_all();
    }
    sim_.storage(party).keeps_unsynced = fault == Fault::crash_keeping_write;
    if (fault == Fault::shut_down) sim_.drain_and_stop(party);
    sim_.crash(party);
    sim_.run_for(sim_.world().about(1s));
    sim_.restart(party);
    if (fault != Fault::crash_twice) return;
    sim_.run_for(sim_.world().about(3ms));
    sim_.crash_and_restart(party);
  }

  void check(const TxId& id, const std::optional<Result<rpc::Verdict>>& told) {
    const Outcome outcome = sim_.outcome(id);
    ASSERT_THAT(outcome, testing::AnyOf(Outcome::committed, Outcome::aborted));
    const bool wrote = !path_.writes.empty() || path_.uses_near;
    if (told && wrote) {
      EXPECT_EQ((*told)->outcome, outcome);
    }
    const int applied = outcome == Outcome::committed ? 1 : 0;
    for (const std::string& store : path_.writes) EXPECT_EQ(sim_.value(store), applied) << store;
    EXPECT_EQ(near_.committed.size(), path_.uses_near ? applied : 0);
    EXPECT_EQ(far_.committed.size(), path_.uses_far ? applied : 0);
    EXPECT_EQ(sim_.value("west", "theirs"), path_.uses_far ? applied : 0);
    for (const Notebook* notebook : {&near_, &far_}) {
      EXPECT_THAT(notebook->prepared, IsEmpty());
      EXPECT_THAT(notebook->working, IsEmpty());
    }
    sim_.expect_nothing_left();
  }

  const Path& path_;
  Notebook near_;
  Notebook far_;
  Scenario sim_;
};

class EveryStep : public testing::TestWithParam<Path> {};

TEST_P(EveryStep, EndsInAgreement) {
  const Path& path = GetParam();
  std::uint64_t seed = 0;
  for (const std::string& party : path.parties) {
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<Fault>>([&](auto fault) {
      if (fault.value == Fault::shut_down && (party == "owner" || party == "service")) return;
      int steps = 0;
      for (bool more = true; more && !HasFailure(); ++steps) {
        SCOPED_TRACE(
            fmt::format("{} of {} after {} steps, seed {}", fault.name, party, steps, ++seed));
        more = Trial{path, seed}.run(party, fault.value, steps);
      }
      EXPECT_TRUE(steps > 4 || HasFailure()) << "the commit took suspiciously few steps";
    });
  }
}

INSTANTIATE_TEST_SUITE_P(
    Commit, EveryStep,
    testing::Values(
        Path{.name = "TwoWriters",
             .writes = {"east", "west"},
             .parties = {"owner", coordinator, "east", "west"}},
        Path{.name = "OneWriter", .writes = {"east"}, .parties = {"owner", coordinator, "east"}},
        Path{.name = "WriterAndReader",
             .writes = {"east"},
             .reads = {"west"},
             .parties = {"owner", coordinator, "east", "west"}},
        Path{.name = "ReadersOnly",
             .reads = {"east", "west"},
             .parties = {"owner", coordinator, "east"}},
        Path{.name = "CoordinatorsOwnStore", .writes = {"main"}, .parties = {"owner", coordinator}},
        Path{.name = "OwnStoreAndAnother",
             .writes = {"main", "east"},
             .parties = {"owner", coordinator, "east"}},
        Path{.name = "PreparedByTheCaller",
             .reads = {"east"},
             .uses_near = true,
             .parties = {"owner", coordinator, "east"}},
        Path{.name = "NamedLock",
             .uses_near = true,
             .takes_named_lock = true,
             .parties = {"owner", coordinator}},
        Path{.name = "JoinedService",
             .writes = {"east"},
             .uses_near = true,
             .uses_far = true,
             .parties = {"owner", "service", coordinator, "east", "west"}}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace assent::sim
