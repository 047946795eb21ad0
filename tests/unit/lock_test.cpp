#include <list>

#include <assent/lock_manager.h>

#include "support/matchers.h"

namespace assent {
namespace {

constexpr LockMode shared = LockMode::shared;
constexpr LockMode update = LockMode::update;
constexpr LockMode exclusive = LockMode::exclusive;

class Locks : public testing::Test {
 protected:
  using Answer = std::shared_ptr<std::optional<Result<>>>;

  /// Each is younger than the last.
  LockManager::Owner& owner() {
    const auto number = std::ssize(owners) + 1;
    return owners.emplace_back(manager, TxId{.sequence = number},
                               std::chrono::microseconds{number});
  }

  Answer ask(LockManager::Owner& who, const Lock& lock, const LockTerms& terms = {}) {
    auto answer = std::make_shared<std::optional<Result<>>>();
    manager.lock(who, lock, terms,
                 [answer](Result<> result) { answer->emplace(std::move(result)); });
    return answer;
  }

  static bool is_granted(const Answer& answer) { return answer->has_value() && answer->value(); }
  static bool is_waiting(const Answer& answer) { return !answer->has_value(); }

  void TearDown() override {
    owners.clear();
    EXPECT_EQ(manager.size(), 0);
  }

  LockManager manager{"here", {.if_free = 100, .at_any_cost = 400}};
  std::list<LockManager::Owner> owners;
  LockManager::Owner& first = owner();
  LockManager::Owner& second = owner();
  LockManager::Owner& third = owner();
};

TEST_F(Locks, ConflictAsTheirModesSay) {
  for (const LockMode held : {shared, update, exclusive}) {
    for (const LockMode wanted : {shared, update, exclusive}) {
      const bool compatible =
          (held == shared && wanted != exclusive) || (held == update && wanted == shared);
      for (const Lock& lock : {Lock{"k", held}, Lock{"a", held, "z"}}) {
        EXPECT_TRUE(manager.try_lock(first, lock));
        EXPECT_EQ(manager.try_lock(second, "k", wanted), compatible);
        EXPECT_EQ(manager.try_lock(second, {"j", wanted, ""}), compatible);
        manager.release(first);
        manager.release(second);
      }
    }
  }
}

TEST_F(Locks, ARangeCoversItsStartAndNotItsStop) {
  EXPECT_TRUE(manager.try_lock(first, {"b", shared, "d"}));
  EXPECT_TRUE(manager.try_lock(second, "a", exclusive));
  EXPECT_FALSE(manager.try_lock(second, "b", exclusive));
  EXPECT_FALSE(manager.try_lock(second, "czz", exclusive));
  EXPECT_TRUE(manager.try_lock(second, {"d", exclusive, ""}));
}

TEST_F(Locks, AWriterIsNotStarvedByLaterReaders) {
  ask(first, {"k", shared});
  const Answer writer = ask(second, {"k", exclusive});
  const Answer reader = ask(third, {"k", shared});
  const Answer scanner = ask(owner(), {"a", shared, "z"});
  EXPECT_TRUE(is_waiting(reader) && is_waiting(scanner));

  manager.release(first);
  EXPECT_TRUE(is_granted(writer) && is_waiting(reader) && is_waiting(scanner));
  manager.release(second);
  EXPECT_TRUE(is_granted(reader) && is_granted(scanner));
}

TEST_F(Locks, AnUpgradeGoesBeforeThoseWhoWaitForIt) {
  ask(first, {"k", update});
  const Answer rival = ask(second, {"k", update});
  EXPECT_TRUE(is_granted(ask(first, {"k", exclusive})));
  EXPECT_TRUE(is_waiting(rival));
}

TEST_F(Locks, AWriterGoesOnWritingInsideAScanThatWaitsForIt) {
  ask(first, {"b", exclusive});
  const Answer scan = ask(second, {"a", shared, "z"});
  EXPECT_TRUE(is_granted(ask(first, {"c", exclusive})));
  EXPECT_TRUE(is_waiting(scan));
}

TEST_F(Locks, ABriefLockIsGoneAfterItsCallback) {
  EXPECT_TRUE(is_granted(ask(first, {"k", shared}, {Hold::briefly})));
  EXPECT_TRUE(manager.try_lock(second, "k", exclusive));
}

TEST_F(Locks, ReleasingAnOwnerFailsItsRequests) {
  ask(first, {"k", exclusive});
  const Answer waiting = ask(second, {"k", exclusive});
  const Answer behind = ask(second, {"free", exclusive});
  manager.release(second, {ErrorKind::timeout, "too slow"});
  EXPECT_THAT(waiting->value(), Fails(ErrorKind::timeout, "too slow"));
  EXPECT_THAT(behind->value(), Fails(ErrorKind::timeout, "too slow"));
}

TEST_F(Locks, ADeadlocksOneVictimIsItsYoungestMemberAndNoBystander) {
  ask(first, {"a", exclusive});
  ask(second, {"b", exclusive});
  const Answer bystander = ask(third, {"b", exclusive});
  const Answer victim = ask(second, {"a", exclusive});
  const Answer survivor = ask(first, {"b", exclusive});

  EXPECT_THAT(victim->value(),
              Fails(ErrorKind::deadlock, R"(waits at "here" for an exclusive lock on "a")"));
  manager.release(second);
  EXPECT_TRUE(is_granted(bystander) && is_waiting(survivor));
}

TEST_F(Locks, AWaitEndsAtItsDeadlineAndLetsTheLineMove) {
  ask(first, {"k", shared});
  EXPECT_THAT(ask(second, {"k", exclusive}, {.deadline = LockTerms::no_wait})->value(),
              Fails(ErrorKind::timeout, "not free"));
  const Instant deadline{5s};
  const Answer writer = ask(second, {"k", exclusive}, {.deadline = deadline});
  const Answer reader = ask(third, {"k", shared});
  EXPECT_EQ(manager.next_deadline(), deadline);
  manager.expire(deadline - 1ms);
  EXPECT_TRUE(is_waiting(writer));
  manager.expire(deadline);
  EXPECT_THAT(writer->value(), Fails(ErrorKind::timeout, "not free"));
  EXPECT_TRUE(is_granted(reader));
}

TEST_F(Locks, ManyReadsAndAFewWritesEscalateToASharedRangeOnly) {
  ask(first, {"0", exclusive});
  ask(first, {"z", exclusive});
  for (int i = 1000; i < 9000; ++i) ask(first, {std::to_string(i), shared});
  EXPECT_LE(manager.size(), 101);
  EXPECT_TRUE(manager.try_lock(second, "5000", shared));
  EXPECT_FALSE(manager.try_lock(second, "5000", exclusive));
  EXPECT_TRUE(manager.try_lock(second, "m", exclusive));
}

TEST_F(Locks, EscalationWaitsForOthersOnlyAtItsHardLimit) {
  ask(second, {"1000.5", shared});
  for (int i = 1000; i < 1400; ++i)
    ASSERT_TRUE(is_granted(ask(first, {std::to_string(i), exclusive})));
  const Answer one_too_many = ask(first, {"1400", exclusive});
  EXPECT_TRUE(is_waiting(one_too_many));
  EXPECT_FALSE(manager.try_lock(first, "free", exclusive));
  manager.release(second);
  EXPECT_TRUE(is_granted(one_too_many));
  EXPECT_EQ(manager.size(), 2);
}

TEST_F(Locks, ALongLineDoesNotCrowdOtherWaitsOutOfAReport) {
  ask(first, {"hot", exclusive});
  ask(first, {"other", exclusive});
  for (int i = 0; i < 100; ++i) ask(owner(), {"hot", exclusive});
  ask(second, {"other", shared});
  EXPECT_EQ(manager.waits(manager.latest_wait().value(), 10).at(1).tx, second.tx());
}

TEST_F(Locks, ALongChainOfGrantsNeedsNoStack) {
  ask(first, {"k", exclusive});
  int granted = 0;
  for (int i = 0; i < 100'000; ++i) {
    LockManager::Owner& waiter = owner();
    manager.lock(waiter, {"k", exclusive}, {}, [&](const Result<>&) {
      ++granted;
      manager.release(waiter);
    });
  }
  manager.release(first);
  EXPECT_EQ(granted, 100'000);
}

}  // namespace
}  // namespace assent
