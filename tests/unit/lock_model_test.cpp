// The lock manager against a model that knows only lists, and a few keys to try each lock on.

#include <deque>
#include <set>

#include <climits>
#include <rapidcheck.h>

#include <assent/lock_manager.h>

#include "support/matchers.h"

namespace assent {
namespace {

constexpr int owner_count = 6;
constexpr std::string_view keys = "abcdefgh";

int pick(int below) {
  return *rc::gen::resize(100, rc::gen::inRange(0, below));
}

Lock any_lock() {
  const auto any_key = [] {
    return std::string{keys[static_cast<std::size_t>(pick(keys.size()))]};
  };
  Lock lock{any_key(), static_cast<LockMode>(pick(3))};
  if (pick(4) == 0) lock.stop = pick(5) == 0 ? "" : any_key();
  return lock;
}

bool covers(const Lock& lock, char letter) {
  const std::string key{letter};
  return lock.stop ? key >= lock.key && (lock.stop->empty() || key < *lock.stop) : key == lock.key;
}

bool overlap(const Lock& a, const Lock& b) {
  return std::ranges::any_of(keys, [&](char key) { return covers(a, key) && covers(b, key); });
}

bool conflict(const Lock& a, const Lock& b) {
  const bool modes_agree = std::min(a.mode, b.mode) == LockMode::shared &&
                           std::max(a.mode, b.mode) != LockMode::exclusive;
  return !modes_agree && overlap(a, b);
}

/// Who should hold and await what, going by the callbacks alone.
class Model {
 public:
  struct Party {
    std::vector<Lock> held;
    std::optional<Lock> awaited;
    int arrival = 0;
  };

  explicit Model(const Escalation& escalation = {}) : manager_{"here", escalation} {
    for (int number = 0; number < owner_count; ++number) {
      owners_.emplace_back(manager_, TxId{.sequence = number}, std::chrono::microseconds{number});
    }
  }
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  ~Model() { manager_.shut_down(); }

  const Party& party(int who) const { return parties_.at(static_cast<std::size_t>(who)); }

  void lock(int who, const Lock& lock, Hold hold = Hold::to_the_end) {
    edit(who).awaited = lock;
    edit(who).arrival = ++arrivals_;
    const LockTerms terms{hold, Instant{Duration{arrivals_ + pick(60)}}};
    manager_.lock(owner(who), lock, terms, [this, who, lock, hold](const Result<>& result) {
      if (result) {
        expect(holders_against(who, lock).empty(), "a lock was granted against a holder");
        if (hold == Hold::to_the_end) edit(who).held.push_back(lock);
      } else if (result.failure().kind == ErrorKind::deadlock) {
        victims.emplace_back(who, is_youngest_on_a_cycle(who));
      }
      edit(who).awaited.reset();
    });
  }

  bool try_lock(int who, const Lock& lock) {
    if (!manager_.try_lock(owner(who), lock)) return false;
    expect(holders_against(who, lock).empty(), "a try succeeded against a holder");
    edit(who).held.push_back(lock);
    return true;
  }

  /// Time passes, and a detector elsewhere lets someone ahead.
  void meddle() {
    manager_.expire(Instant{Duration{arrivals_}});
    if (const auto wait = manager_.latest_wait()) manager_.let_ahead(*wait);
  }

  void release(int who) {
    edit(who).held.clear();
    manager_.release(owner(who));
  }

  std::vector<int> holders_against(int who, const Lock& lock) const {
    std::vector<int> found;
    for (int other = 0; other < owner_count; ++other) {
      const auto is_against = [&](const Lock& held) { return conflict(held, lock); };
      if (other != who && std::ranges::any_of(party(other).held, is_against))
        found.push_back(other);
    }
    return found;
  }

  /// The line's rule: behind anyone on the same key, and behind any conflict where there is a
  /// range.
  bool is_behind_someone(int who, const Lock& lock, int arrival) const {
    for (int other = 0; other < owner_count; ++other) {
      const std::optional<Lock>& theirs = party(other).awaited;
      if (other == who || !theirs || party(other).arrival > arrival) continue;
      if (lock.stop || theirs->stop ? conflict(lock, *theirs) : overlap(lock, *theirs)) return true;
    }
    return false;
  }

  bool is_youngest_on_a_cycle(int start) const {
    std::set<int> reached;
    for (std::vector<int> frontier{start}; !frontier.empty();) {
      const int from = frontier.back();
      frontier.pop_back();
      for (const int to :
           party(from).awaited ? holders_against(from, *party(from).awaited) : std::vector<int>{}) {
        if (to <= start && reached.insert(to).second) frontier.push_back(to);
      }
    }
    return reached.contains(start);
  }

  /// Everyone who is not waiting finishes, over and over.
  void check_that_all_can_finish() {
    for (int round = 0; round <= owner_count; ++round) {
      for (int who = 0; who < owner_count; ++who) {
        if (!party(who).awaited) release(who);
      }
    }
    RC_ASSERT(manager_.size() == 0U);
    RC_ASSERT(!manager_.latest_wait());
    RC_ASSERT(broken_ == "");
  }

  std::size_t locks_in_memory(int who) { return owner(who).held().size(); }

  /// Each with whether the model agrees.
  std::vector<std::pair<int, bool>> victims;

 private:
  Party& edit(int who) { return parties_.at(static_cast<std::size_t>(who)); }
  LockManager::Owner& owner(int who) { return owners_.at(static_cast<std::size_t>(who)); }

  /// A callback must not throw.
  void expect(bool holds, const char* otherwise) {
    if (!holds) broken_ = otherwise;
  }

  std::array<Party, owner_count> parties_;
  int arrivals_ = 0;
  std::string broken_;
  LockManager manager_;
  std::deque<LockManager::Owner> owners_;
};

void act_at_random(Model& model) {
  const int who = pick(owner_count);
  const int action = pick(10);
  if (action == 0) return model.release(who);
  if (action == 3) return model.meddle();
  if (model.party(who).awaited) return;
  if (action == 1) {
    model.try_lock(who, any_lock());
  } else {
    model.lock(who, any_lock(), action == 2 ? Hold::briefly : Hold::to_the_end);
  }
}

TEST(LockModel, WithOneLockEachTheOrderIsExactlyFirstComeFirstServed) {
  EXPECT_TRUE(rc::check([] {
    Model model;
    for (int step = 0; step < 100; ++step) {
      const int who = pick(owner_count);
      model.release(who);
      if (pick(3) > 0) model.lock(who, any_lock());

      for (int other = 0; other < owner_count; ++other) {
        const Model::Party& party = model.party(other);
        if (!party.awaited && party.held.empty()) continue;
        const Lock& lock = party.awaited ? *party.awaited : party.held.front();
        const bool must_wait = !model.holders_against(other, lock).empty() ||
                               model.is_behind_someone(other, lock, party.arrival);
        RC_ASSERT(party.awaited.has_value() == must_wait);
      }
    }
    RC_ASSERT(model.victims.empty());
    model.check_that_all_can_finish();
  }));
}

TEST(LockModel, NoConflictIsGrantedNoDeadlockRemainsAndEveryVictimIsDue) {
  int victims = 0;
  EXPECT_TRUE(rc::check([&] {
    Model model;
    for (int step = 0; step < 100; ++step) {
      act_at_random(model);
      for (int who = 0; who < owner_count; ++who) {
        RC_ASSERT(!model.is_youngest_on_a_cycle(who));
        const std::optional<Lock>& lock = model.party(who).awaited;
        if (!lock) continue;
        // An upgrade may be let ahead of earlier waiters, so anyone who waits may be in the way.
        RC_ASSERT(!model.holders_against(who, *lock).empty() ||
                  model.is_behind_someone(who, *lock, INT_MAX));
      }
      // Where there are several, one may have been told before another whose lock it waited for.
      if (!model.victims.empty()) RC_ASSERT(model.victims.front().second);
      victims += static_cast<int>(std::exchange(model.victims, {}).size());
    }
    model.check_that_all_can_finish();
  }));
  EXPECT_GT(victims, 100);
}

TEST(LockModel, EscalationLosesNoLockAndBoundsThem) {
  EXPECT_TRUE(rc::check([] {
    Model model{{.if_free = 3, .at_any_cost = 5}};
    for (int step = 0; step < 100; ++step) {
      const int who = pick(3);
      if (pick(12) == 0) model.release(who);
      if (pick(4) == 0 && !model.party(who).awaited) model.try_lock(who, any_lock());
      if (!model.party(who).awaited) model.lock(who, any_lock());
      RC_ASSERT(model.locks_in_memory(who) <= 6U);
    }
    model.check_that_all_can_finish();
  }));
}

}  // namespace
}  // namespace assent
