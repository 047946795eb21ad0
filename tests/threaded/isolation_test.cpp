#include <future>

#include "threaded/embedded.h"

namespace assent {
namespace {

/// Counters with no locks of their own. It honours every level by being used with locks.
class Counters final : public Resource {
 public:
  Vote prepare(TxId /*tx*/) override { return Vote::yes; }
  void commit(TxId tx) override {
    value = drafts.contains(tx) ? drafts.extract(tx).mapped() : value;
  }
  void abort(TxId tx) override { drafts.erase(tx); }
  std::vector<TxId> recover() override { return in_doubt; }
  std::vector<Lock> locks_of(TxId /*tx*/) override { return {{"a", LockMode::exclusive, "c"}}; }
  bool honours(Isolation level) const override { return level >= strongest; }

  int value = 0;
  std::map<TxId, int> drafts;
  std::vector<TxId> in_doubt;
  Isolation strongest = Isolation::read_committed;
};

class Isolating : public Embedded {
 protected:
  static constexpr ScopeOptions no_wait{.lock_timeout = 0s};

  bool can_write(const std::string& key) {
    try {
      Transaction tx = client.begin(no_wait);
      east.put(tx, key, "v");
      return true;
    } catch (const TimeoutException&) {
      return false;
    }
  }

  /// Read, and write back one more, from many threads. Only a lock keeps updates from being lost.
  int count_under(const Hosted<Counters>& counters, const std::function<void(Transaction&)>& lock) {
    const auto increment = [&](Transaction& tx) {
      lock(tx);
      const int seen = counters.use(tx, [](Counters& self) { return self.value; });
      counters.use(tx, [&](Counters& self) { self.drafts[tx.id()] = seen + 1; });
    };
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] {
        for (int i = 0; i < 25; ++i) client.atomically(increment);
      }};
    }
    threads.clear();
    return counters->value;
  }
};

TEST_F(Isolating, EachLevelLocksWhatItPromisesAndNoMore) {
  for (const char* key : {"b", "d", "f"}) write(east, key, "v");
  // A row that was read, a missing key, a gap that was scanned, and a gap past the scan's limit.
  const std::map<Isolation, std::vector<bool>> writable{
      {Isolation::read_committed, {true, true, true, true}},
      {Isolation::repeatable_read, {false, true, true, true}},
      {Isolation::serializable, {false, false, false, true}}};
  for (const auto& [level, expected] : writable) {
    Transaction tx = client.begin({.isolation = level});
    EXPECT_EQ(east.get(tx, "missing"), std::nullopt);
    EXPECT_EQ(east.scan(tx, "a", "z", 2).size(), 2);
    EXPECT_EQ((std::vector{can_write("d"), can_write("missing"), can_write("c"), can_write("e")}),
              expected);
  }
}

TEST_F(Isolating, ALockTimeoutEndsTheWaitAndNamesTheLock) {
  Transaction holder = client.begin();
  east.put(holder, "k", "v");
  for (const Duration limit : {Duration{0s}, Duration{30ms}}) {
    const Instant start = std::chrono::steady_clock::now();
    EXPECT_THAT(
        [&] {
          client.atomically([&](Transaction& tx) { east.get(tx, "k"); }, {.lock_timeout = limit});
        },
        ThrowsSaying<TimeoutException>(R"(a shared lock on "k" at "east" was not free)"));
    EXPECT_GE(std::chrono::steady_clock::now() - start, limit);
  }
}

TEST_F(Isolating, WorkersThatSkipLockedRowsShareAQueue) {
  for (const char* key : {"1", "2", "3"}) write(east, key, "job");
  Transaction first = client.begin();
  Transaction second = client.begin();
  EXPECT_THAT(east.scan_skip_locked(first, "", "", 2),
              ElementsAre(Row{"1", "job"}, Row{"2", "job"}));
  EXPECT_THAT(east.scan_skip_locked(second, "", "", 2), ElementsAre(Row{"3", "job"}));
  east.remove(second, "3");
  EXPECT_TRUE(can_write("4"));
  first.abort();
  EXPECT_EQ(east.scan_skip_locked(second, "", "", 5).size(), 2);
}

TEST_F(Isolating, AHugeTransactionLocksTheRangeThatItSpans) {
  Transaction tx = client.begin();
  for (int i = 0; i < 5100; ++i) east.put(tx, fmt::format("k{:04}", i), "v");
  EXPECT_FALSE(can_write("k0100 and a half"));
  EXPECT_TRUE(can_write("z"));
  tx.commit();
  EXPECT_TRUE(can_write("k0100 and a half"));
}

TEST_F(Isolating, ALevelThatDoesNotAgreeIsAClearError) {
  const auto counters = client.host("counters", Counters{});
  const auto use = [&](Transaction& tx) { counters.use(tx, [](Counters&) {}); };
  const auto ask_to_vote = [&](Transaction& tx) { tx.enlist("counters"); };
  const auto refused = ThrowsSaying<Error>(
      R"("counters" cannot honour serializable; run the transaction at read committed, or no named level)");
  EXPECT_THAT([&] { client.atomically(use, {.isolation = Isolation::serializable}); }, refused);
  EXPECT_THAT([&] { client.atomically(ask_to_vote, {.isolation = Isolation::serializable}); },
              refused);
  EXPECT_THAT(
      [&] { server.client().atomically(ask_to_vote, {.isolation = Isolation::serializable}); },
      refused);
  EXPECT_NO_THROW(client.atomically(use, {.isolation = Isolation::read_committed}));

  Transaction tx = client.begin({.isolation = Isolation::read_committed});
  EXPECT_THAT(
      [&] { client.join(tx.token(), {.isolation = Isolation::serializable}); },
      ThrowsSaying<Error>("runs at read committed, and a part of it cannot run at serializable"));
  EXPECT_EQ(client.join(tx.token()).isolation(), Isolation::read_committed);
}

TEST_F(Isolating, ANamedLockIsolatesAResourceThatHasNoLocks) {
  EXPECT_EQ(count_under(client.host("counters", Counters{}),
                        [](Transaction& tx) { tx.lock("the counter"); }),
            200);
}

TEST_F(Isolating, SoDoesAResourcesOwnLock) {
  const auto counters = client.host("counters", Counters{});
  EXPECT_EQ(count_under(counters, [&](Transaction& tx) { counters.lock(tx, "the counter"); }), 200);
}

TEST_F(Isolating, ATryThatFailsDoomsNothing) {
  const auto counters = client.host("counters", Counters{});
  Transaction holder = client.begin();
  holder.lock("name", LockMode::update);
  counters.lock_range(holder, "a", "m", LockMode::shared);

  Transaction tx = client.begin();
  EXPECT_FALSE(tx.try_lock("name", LockMode::update));
  EXPECT_TRUE(tx.try_lock("name", LockMode::shared));
  EXPECT_FALSE(counters.try_lock(tx, "b"));
  EXPECT_TRUE(counters.try_lock(tx, "m"));
  EXPECT_NO_THROW(tx.commit());
}

TEST_F(Isolating, AResourcesPreparedWorkGetsItsLocksBack) {
  Counters restarted;
  restarted.in_doubt = {{LogId{7}, Epoch{1}, SessionId{1}, 1}};
  const auto counters = client.host("counters", std::move(restarted));
  Transaction tx = client.begin();
  EXPECT_FALSE(counters.try_lock(tx, "b"));
  EXPECT_TRUE(counters.try_lock(tx, "c"));
}

TEST_F(Isolating, AVictimKeepsItsAgeAndIsNotBoundByItsRetries) {
  // It loses twice to older transactions, and then wins against one that began after its first run.
  std::vector<Transaction> rivals;
  rivals.reserve(3);
  for (int i = 0; i < 2; ++i) rivals.push_back(client.begin());
  std::vector<std::future<bool>> rival_won;
  const auto body = [&](Transaction& tx) {
    const std::size_t run = rival_won.size();

    if (run == 0) std::async(std::launch::async, [&] { rivals.push_back(client.begin()); }).get();
    Transaction& rival = rivals.at(run);
    west.put(rival, "k", "theirs");
    east.put(tx, "k", "mine");
    rival_won.push_back(std::async(std::launch::async, [&] {
      try {
        east.put(rival, "k", "theirs");
        rival.commit();
        return true;
      } catch (const DeadlockException&) {
        return false;
      }
    }));
    west.put(tx, "k", "mine");
  };
  client.atomically(body, {.retries = 1, .retry_delay = 1h});

  ASSERT_EQ(rival_won.size(), 3);
  EXPECT_TRUE(rival_won[0].get() && rival_won[1].get());
  EXPECT_FALSE(rival_won[2].get());
}

}  // namespace
}  // namespace assent
