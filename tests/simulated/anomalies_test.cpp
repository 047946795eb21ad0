// The ten anomalies of Martin Kleppmann's Hermitage, after Adya's definitions, at each level.

#include <deque>
#include <sstream>

#include <absl/strings/str_split.h>

#include "simulated/scenario.h"

namespace assent::sim {
namespace {

/// One of "T get KEY", "T put KEY VALUE", "T scan", "T commit" and "T abort". At the start, x is 10
/// and y is 20.
struct Step {
  std::string tx;
  std::string verb;
  std::string key;
  std::string value;
};

struct History {
  /// What each transaction's gets and scans returned, in order.
  std::map<std::string, std::vector<std::string>> reads;
  std::set<std::string> committed;
  std::string final_state;
  bool anyone_waited = false;

  bool read(const std::string& tx, const std::vector<std::string>& values) const {
    return reads.contains(tx) && reads.at(tx) == values;
  }
  bool both_committed() const { return committed.contains("A") && committed.contains("B"); }
};

struct Anomaly {
  std::string name;
  /// The weakest level that prevents it.
  Isolation prevented_from;
  std::string script;
  std::function<bool(const History&)> happened;

  std::vector<Step> steps() const {
    std::vector<Step> parsed;
    for (const auto line : absl::StrSplit(script, ';')) {
      Step& step = parsed.emplace_back();
      std::istringstream{std::string{line}} >> step.tx >> step.verb >> step.key >> step.value;
    }
    return parsed;
  }
};

// NOLINTNEXTLINE(readability-identifier-naming)
void PrintTo(const Anomaly& anomaly, std::ostream* out) {
  *out << anomaly.name;
}

const std::vector<Anomaly> anomalies{
    {"G0_WriteCycle", Isolation::read_committed,
     "A put x 11; B put x 12; B put y 22; B commit; A put y 21; A commit",
     [](const History& h) { return h.final_state == "x=12 y=21 "; }},
    {"G1a_AbortedRead", Isolation::read_committed,
     "A put x 11; A put y 21; B get y; A abort; B commit",
     [](const History& h) { return h.read("B", {"21"}); }},
    {"G1b_IntermediateRead", Isolation::read_committed,
     "A put x 11; A put y 99; B get y; A put y 21; A commit; B commit",
     [](const History& h) { return h.read("B", {"99"}); }},
    {"G1c_CircularInformationFlow", Isolation::read_committed,
     "A put x 11; B put y 22; A get y; B get x; A commit; B commit",
     [](const History& h) { return h.read("A", {"22"}) && h.read("B", {"11"}); }},
    {"OTV_ObservedTransactionVanishes", Isolation::read_committed,
     "A put x 11; A put y 21; B put x 12; A commit; C get x; C get y; B put y 22; B commit; C "
     "commit",
     [](const History& h) { return h.read("C", {"12", "21"}); }},
    {"P4_LostUpdate", Isolation::repeatable_read,
     "A get x; B get x; A get y; B get y; A put y 21; A commit; B put y 21; B commit",
     [](const History& h) { return h.both_committed(); }},
    {"GSingle_ReadSkew", Isolation::repeatable_read,
     "A get x; B put x 12; B put y 18; B commit; A get y; A commit",
     [](const History& h) { return h.read("A", {"10", "18"}); }},
    {"G2Item_WriteSkew", Isolation::repeatable_read,
     "A scan; B scan; A put x 11; B put y 21; A commit; B commit",
     [](const History& h) { return h.both_committed(); }},
    {"PMP_PredicateManyPreceders", Isolation::serializable,
     "A scan; B put y2 30; B commit; A scan; A commit",
     [](const History& h) { return h.read("A", {"x=10 y=20 ", "x=10 y=20 y2=30 "}); }},
    {"G2_AntiDependencyCycle", Isolation::serializable,
     "A scan; B scan; A put x2 30; B put y2 42; A commit; B commit",
     [](const History& h) { return h.both_committed(); }}};

template <class Rows>
std::string spell(const Rows& rows) {
  std::string spelled;
  for (const auto& [key, value] : rows) spelled += fmt::format("{}={} ", key, value);
  return spelled;
}

/// What a script does where nothing keeps transactions apart.
History run_unprotected(const std::vector<Step>& steps) {
  std::map<std::string, std::string> rows{{"x", "10"}, {"y", "20"}};
  History history;
  for (const Step& step : steps) {
    if (step.verb == "put") rows[step.key] = step.value;
    if (step.verb == "get") history.reads[step.tx].push_back(rows[step.key]);
    if (step.verb == "scan") history.reads[step.tx].push_back(spell(rows));
    if (step.verb == "commit") history.committed.insert(step.tx);
  }
  history.final_state = spell(rows);
  return history;
}

/// Takes the steps in order, except that a blocked transaction takes its own once it is unblocked.
class Interleaving {
 public:
  /// Keys that start with x are in the first of `stores`, and the others in the last.
  Interleaving(const std::vector<std::string>& stores, Isolation level)
      : sim_{stores}, stores_{stores}, level_{level} {
    for (const Step& step :
         Anomaly{.script = "setup put x 10; setup put y 20; setup commit"}.steps())
      take(step);
  }

  History run(const std::vector<Step>& steps) {
    for (const Step& step : steps) take(step);
    take({"check", "scan"});
    take({"check", "commit"});
    history_.final_state = history_.reads["check"].at(0);
    sim_.expect_nothing_left();
    return history_;
  }

 private:
  struct Actor {
    Tx tx;
    std::deque<Step> backlog;
    /// Says whether the step in progress has ended, and notes its result.
    std::function<bool()> has_ended = [] { return true; };
  };

  void take(const Step& step) {
    if (!actors_.contains(step.tx)) actors_.emplace(step.tx, Actor{Tx{sim_, "app", 60s, level_}});
    actors_.at(step.tx).backlog.push_back(step);
    for (bool has_moved = true; has_moved;) {
      sim_.run_for(100ms);
      has_moved = false;
      for (auto& [name, actor] : actors_) has_moved = advance(actor) || has_moved;
    }
  }

  bool advance(Actor& actor) {
    if (!actor.has_ended()) {
      history_.anyone_waited = true;
      return false;
    }
    actor.has_ended = [] { return true; };
    if (actor.backlog.empty()) return false;
    actor.has_ended = start(actor.tx, actor.backlog.front());
    actor.backlog.pop_front();
    return true;
  }

  template <class T, class Note>
  static std::function<bool()> then(const Future<T>& future, const Note& note) {
    return [future, note] {
      if (future->has_value() && future->value()) note(*future->value());
      return future->has_value();
    };
  }

  std::function<bool()> start(Tx& tx, const Step& step) {
    const std::string& store = step.key.starts_with('x') ? stores_.front() : stores_.back();
    if (step.verb == "scan") return start_scan(tx, step.tx);
    if (step.verb == "put") {
      return then(tx.start(rpc::Put{{store}, step.key, step.value}, client::Access::write),
                  [](const auto&) {});
    }
    if (step.verb == "get") {
      return then(tx.start_get(store, step.key), [this, step](const rpc::Value& read) {
        history_.reads[step.tx].push_back(*read.value);
      });
    }
    if (step.verb == "abort") tx.abort();
    return then(tx.start_commit(), [this, step](const rpc::Verdict& verdict) {
      if (verdict.outcome == Outcome::committed) history_.committed.insert(step.tx);
    });
  }

  std::function<bool()> start_scan(Tx& tx, const std::string& name) {
    const auto xs = tx.start(rpc::Scan{{stores_.front()}, "x", "y"}, client::Access::read);
    const auto ys = tx.start(rpc::Scan{{stores_.back()}, "y", ""}, client::Access::read);
    return [this, name, xs, ys] {
      if (!xs->has_value() || !ys->has_value()) return false;
      if (xs->value() && ys->value())
        history_.reads[name].push_back(spell(xs->value()->rows) + spell(ys->value()->rows));
      return true;
    };
  }

  Scenario sim_;
  std::vector<std::string> stores_;
  Isolation level_;
  std::map<std::string, Actor> actors_;
  History history_;
};

class Anomalies : public testing::TestWithParam<Anomaly> {};

TEST_P(Anomalies, HappenWithNoIsolation) {
  EXPECT_TRUE(GetParam().happened(run_unprotected(GetParam().steps())));
}

TEST_P(Anomalies, ArePreventedFromTheirLevelUpAndNoLower) {
  const Anomaly& anomaly = GetParam();
  for (const std::vector<std::string>& stores :
       {std::vector<std::string>{"east"}, {"east", "west"}}) {
    for (const Isolation level : all_levels) {
      SCOPED_TRACE(fmt::format("{} on {} stores", boost::describe::enum_to_string(level, ""),
                               stores.size()));
      const History history = Interleaving{stores, level}.run(anomaly.steps());
      // The levels are declared strongest first.
      EXPECT_EQ(anomaly.happened(history), level > anomaly.prevented_from);
      // Private drafts would hide the first five anyway. It must be locks that prevent them, and a
      // level that lets one through must be cheaper for it.
      EXPECT_NE(history.anyone_waited, anomaly.happened(history));
      EXPECT_TRUE(history.committed.contains("A") || history.committed.contains("B"));
    }
  }
}

/// "west" has yet to hear of a commit that its caller, and "east", already have.
class BetweenThePhases : public testing::Test {
 protected:
  BetweenThePhases() {
    Tx writer{sim, "app"};
    writer.add_to_each({"east", "west"});
    const auto verdict = writer.start_commit();
    sim.run_until_prepared("west");
    sim.run_for(200us);
    sim.network().block(coordinator, "west");
    EXPECT_THAT(*sim.await(verdict), IsCommitted());
  }

  template <class T>
  Result<T> once_west_hears(const Future<T>& future) {
    sim.run_for(5ms);
    EXPECT_FALSE(future->has_value());
    sim.network().unblock_all();
    sim.network().reset(coordinator);
    return sim.await(future);
  }

  Scenario sim{{"east", "west"}};
};

TEST_F(BetweenThePhases, EvenReadCommittedSeesAllOfTheCommit) {
  Tx reader{sim, "app", 60s, Isolation::read_committed};
  EXPECT_EQ(reader.get("east", "n")->value, "1");
  EXPECT_EQ(once_west_hears(reader.start_get("west", "n"))->value, "1");
}

TEST_F(BetweenThePhases, SoDoesAScanThatSkipsLockedRows) {
  Tx worker{sim, "app"};
  const auto rows =
      worker.start(rpc::Scan{.work = {"west"}, .skip_locked = true}, client::Access::read);
  EXPECT_THAT(once_west_hears(rows)->rows, ElementsAre(Row{"n", "1"}));
}

TEST_F(BetweenThePhases, ATryWaitsOnlyAMoment) {
  Tx tx{sim, "app"};
  const auto grant = tx.start(rpc::TakeLock{{"west"}, {"n"}, true}, client::Access::write);
  sim.run_for(110ms);
  EXPECT_FALSE(grant->value()->granted);
}

INSTANTIATE_TEST_SUITE_P(Isolation, Anomalies, testing::ValuesIn(anomalies),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace assent::sim
