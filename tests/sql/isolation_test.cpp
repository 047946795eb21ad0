#include <latch>

#include "databases.h"

namespace assent {
namespace {

using sql::Intent;
using Step = std::function<void(Transaction&)>;

class SqlIsolation : public TwoBanks {
 protected:
  enum class Other : std::uint8_t { shares_the_coordinator, has_its_own };

  explicit SqlIsolation(Other kind = Other::shares_the_coordinator)
      : other{kind == Other::shares_the_coordinator
                  ? new_client()
                  : second_server
                        .emplace(
                            scratch / "second",
                            ServerOptions{.databases = {left_bank.source(), right_bank.source()}})
                        .client()} {}

  static ScopeOptions at(std::optional<Isolation> level) {
    return {.isolation = level, .timeout = 30s, .retry_delay = 1ms};
  }

  /// Two withdrawals, each allowed if the two accounts together can cover it, and each from its
  /// own. The second starts between the first one's reads and its write. Returns what is left.
  int withdraw_twice(std::optional<Isolation> level, const std::vector<std::string>& keys = {}) {
    const auto can_cover = [&](Transaction& tx, const Teller& one, const Teller& another) {
      one.declare(tx, Intent::write, keys);
      another.declare(tx, Intent::write, keys);
      return one.read(tx) + another.read(tx) >= 150;
    };
    const auto from_the_right = [&](Transaction& tx) {
      if (can_cover(tx, other_left, other_right)) other_right.add(tx, -100);
    };
    Transaction first = client.begin(at(level));
    EXPECT_TRUE(can_cover(first, left, right));
    auto second = meanwhile([&] { other.atomically(from_the_right, at(level)); });
    second.wait_for(level ? 300ms : 30s);
    left.add(first, -100);
    first.commit();
    second.get();
    return left_bank.balance() + right_bank.balance();
  }

  /// Reads one side, lets a transfer try to commit, and reads the other. Returns the total.
  int audit_across_a_transfer(std::optional<Isolation> level, std::optional<Isolation> writers,
                              const std::optional<std::vector<std::string>>& keys_to_read = {}) {
    const auto move_ten = [&](Transaction& tx) {
      other_left.add(tx, -10);
      other_right.add(tx, 10);
    };
    Transaction audit = client.begin(at(level));
    if (keys_to_read) left.declare(audit, Intent::read, *keys_to_read);
    int total = left.read(audit);
    auto moved = meanwhile([&] { other.atomically(move_ten, at(writers)); });
    moved.wait_for(level ? 300ms : 30s);
    total += right.read(audit);
    audit.commit();
    moved.get();
    return total;
  }

  /// Each takes its first step, and then its second. Returns what the victims were told.
  std::vector<std::string> cross(const std::array<std::pair<Step, Step>, 2>& scripts,
                                 std::optional<Isolation> second_level = {}) {
    std::latch both_hold{2};
    const auto play = [&](Client& player, const std::pair<Step, Step>& script,
                          std::optional<Isolation> level) {
      return sql::caught([&] {
        player.atomically(
            [&](Transaction& tx) {
              script.first(tx);
              both_hold.arrive_and_wait();
              script.second(tx);
            },
            {.isolation = level, .timeout = 30s, .retries = 0});
        return Nothing{};
      });
    };
    auto theirs = meanwhile([&] { return play(other, scripts[1], second_level); });
    std::vector<std::string> victims;
    for (const Result<>& result : {play(client, scripts[0], {}), theirs.get()}) {
      if (result) continue;
      EXPECT_THAT(result, Fails(ErrorKind::deadlock, ""));
      victims.push_back(result.failure().message);
    }
    return victims;
  }

  std::optional<Server> second_server;
  Client other;
  Teller other_left{other, left_bank};
  Teller other_right{other, right_bank};
};

TEST_P(SqlIsolation, WithNoLevelNamedEachDatabaseHasItsOwnDefault) {
  const bool is_postgres = left_bank.is_postgres();
  if (is_postgres)
    left_bank.query("ALTER DATABASE " + left_bank.name() +
                    " SET default_transaction_isolation = 'repeatable read'");
  const auto rereads_a_change = [&](std::optional<Isolation> level) {
    return client.atomically(
        [&](Transaction& tx) {
          const int before = left.read(tx);
          left_bank.query("UPDATE accounts SET balance = balance + 1");
          return left.read(tx) != before;
        },
        at(level));
  };
  EXPECT_FALSE(rereads_a_change(std::nullopt));
  EXPECT_TRUE(rereads_a_change(Isolation::read_committed));
  EXPECT_FALSE(rereads_a_change(std::nullopt));
}

TEST_P(SqlIsolation, WriteSkewAcrossTwoServersHappensWithNoLevelNamed) {
  EXPECT_EQ(withdraw_twice(std::nullopt), 0);
}

TEST_P(SqlIsolation, SerializablePreventsIt) {
  EXPECT_EQ(withdraw_twice(Isolation::serializable), 100);
}

TEST_P(SqlIsolation, SerializablePreventsItWithKeysToo) {
  EXPECT_EQ(withdraw_twice(Isolation::serializable, {"alice"}), 100);
}

TEST_P(SqlIsolation, ReadSkewAcrossTwoServersHappensOnlyWithNoLevelNamed) {
  EXPECT_EQ(audit_across_a_transfer(std::nullopt, std::nullopt), 210);
  for (const Isolation level : {Isolation::repeatable_read, Isolation::serializable}) {
    for (const std::optional<Isolation> writers :
         {std::optional{level}, std::optional<Isolation>{}}) {
      EXPECT_EQ(audit_across_a_transfer(level, writers), 200);
    }
  }
}

TEST_P(SqlIsolation, ADeclaredReaderSeesNoPartOfATransferEither) {
  for (const std::vector<std::string>& keys :
       {std::vector<std::string>{}, std::vector<std::string>{"alice"}})
    EXPECT_EQ(audit_across_a_transfer(Isolation::repeatable_read, std::nullopt, keys), 200);
}

TEST_P(SqlIsolation, ReadersShareADatabaseAndWritersWithOtherKeysDoToo) {
  const ScopeOptions impatient{.isolation = Isolation::serializable, .lock_timeout = 0s};
  for (const Intent intent : {Intent::read, Intent::write}) {
    Transaction first = client.begin(impatient);
    Transaction second = other.begin(impatient);
    if (intent == Intent::read) {
      left.declare(first, intent);
      other_left.declare(second, intent);
    } else {
      left.declare(first, intent, "alice");
      other_left.declare(second, intent, "bob");
    }
    EXPECT_EQ(left.read(first) + other_left.read(second, "bob"), 200);
    EXPECT_THROW(
        other.atomically([&](Transaction& tx) { other_left.declare(tx, Intent::write, "alice"); },
                         impatient),
        TimeoutException);
    EXPECT_THROW(other.atomically([&](Transaction& tx) { other_left.read(tx); }, impatient),
                 TimeoutException);
    first.commit();
    second.commit();
  }
}

TEST_P(SqlIsolation, ACycleAcrossTwoDatabasesHasOneVictim) {
  const auto victims = cross(
      {{{[&](auto& tx) { left.add(tx, -1); }, [&](auto& tx) { right.add(tx, 1); }},
        {[&](auto& tx) { other_right.add(tx, 1); }, [&](auto& tx) { other_left.add(tx, -1); }}}});
  EXPECT_THAT(victims, ElementsAre(AllOf(HasSubstr(left_bank.name()), HasSubstr(right_bank.name()),
                                         HasSubstr("accounts"))));
  EXPECT_EQ(left_bank.balance(), 99);
  EXPECT_EQ(right_bank.balance(), 101);
}

TEST_P(SqlIsolation, ACycleInsideOneDatabaseHasOneVictim) {
  const auto victims =
      cross({{{[&](auto& tx) { left.add(tx, -1); }, [&](auto& tx) { left.add(tx, 1, "bob"); }},
              {[&](auto& tx) { other_left.add(tx, 1, "bob"); },
               [&](auto& tx) { other_left.add(tx, -1); }}}});
  EXPECT_EQ(victims.size(), 1);
}

TEST_P(SqlIsolation, ACycleThroughOneOfOurLocksAndARowHasOneVictim) {
  const std::string share = left_bank.is_postgres() ? "SELECT * FROM accounts FOR SHARE"
                                                    : "SELECT * FROM accounts LOCK IN SHARE MODE";
  for (const Step& hold : std::vector<Step>{[&](auto& tx) { left.add(tx, 1); },
                                            [&](auto& tx) { left.execute(tx, share); }}) {
    const auto victims =
        cross({{{hold, [&](auto& tx) { tx.lock("ours"); }},
                {[&](auto& tx) { tx.lock("ours"); }, [&](auto& tx) { other_left.add(tx, 1); }}}});
    EXPECT_THAT(victims, ElementsAre(AllOf(HasSubstr("\"ours\""), HasSubstr(left_bank.name()))));
  }
}

TEST_P(SqlIsolation, ACycleThroughAPreparedBranchHasOneVictim) {
  // The first prepares on the left, and on the right its deferred check waits for the second's row.
  right_bank.query(
      "CREATE TABLE cards (owner varchar(20) REFERENCES accounts DEFERRABLE INITIALLY DEFERRED)");
  const auto victims =
      cross({{{[&](auto& tx) { left.add(tx, 1); },
               [&](auto& tx) { right.execute(tx, "INSERT INTO cards VALUES ('bob')"); }},
              {[&](auto& tx) { other_right.execute(tx, "SELECT * FROM accounts FOR UPDATE"); },
               [&](auto& tx) { other_left.add(tx, 1); }}}});
  EXPECT_EQ(victims.size(), 1);
  EXPECT_EQ(left_bank.balance(), 101);
}

TEST_P(SqlIsolation, ACycleThroughACommitThatWaitsForAReaderHasOneVictim) {
  const auto victims =
      cross({{{[&](auto& tx) { left.add(tx, -1), right.add(tx, 1); }, [](auto&) {}},
              {[&](auto& tx) { other_left.declare(tx, Intent::write); },
               [&](auto& tx) { other_left.add(tx, 1); }}}},
            Isolation::serializable);
  EXPECT_EQ(victims.size(), 1);
}

TEST_P(SqlIsolation, ALongWaitWithNoCycleHasNoVictim) {
  Transaction holder = client.begin();
  Transaction last = client.begin();
  left.add(holder, 1);
  last.lock("ours");
  auto waiter =
      meanwhile([&] { other.atomically([&](Transaction& tx) { other_left.add(tx, 1); }, once); });
  auto held_up = meanwhile([&] { holder.lock("ours"), holder.commit(); });
  EXPECT_EQ(waiter.wait_for(2500ms), std::future_status::timeout);
  last.commit();
  held_up.get();
  waiter.get();
  EXPECT_EQ(left_bank.balance(), 102);
}

TEST_P(SqlIsolation, ATransactionThatWaitsForItselfIsToldSo) {
  Transaction tx = client.begin();
  left.add(tx, 1);
  EXPECT_THAT([&] { other.join(tx.token(), [&](Transaction& part) { other_left.add(part, 1); }); },
              ThrowsSaying<Error>("that it holds itself"));
}

TEST_P(SqlIsolation, AlsoThroughTwoNamesForOneDatabase) {
  const sql::Source alias =
      left_bank.server().source("alias", left_bank.server().url(left_bank.name()));
  const Server own{scratch / "own", {.databases = {left_bank.source(), alias}}};
  Client user = own.client();
  Transaction tx = user.begin();
  Teller{user, left_bank}.add(tx, 1);
  EXPECT_THAT([&] { (Teller{user, left_bank, alias}).add(tx, 1); },
              ThrowsSaying<Error>("that it holds itself"));
}

INSTANTIATE_TEST_SUITE_P(, SqlIsolation, both_kinds, name_of_kind);

class SqlSharing : public SqlIsolation {
 protected:
  SqlSharing() : SqlIsolation{Other::has_its_own} {}
};

TEST_P(SqlSharing, NoCoordinatorsReaderSeesPartOfAnothersTransfer) {
  EXPECT_EQ(audit_across_a_transfer(std::nullopt, std::nullopt), 210);
  for (const std::optional<Isolation> writers :
       {std::optional{Isolation::serializable}, std::optional<Isolation>{}}) {
    EXPECT_EQ(audit_across_a_transfer(Isolation::repeatable_read, writers), 200);
    EXPECT_EQ(audit_across_a_transfer(Isolation::repeatable_read, writers,
                                      std::vector<std::string>{"alice"}),
              200);
  }
}

TEST_P(SqlSharing, SerializablePreventsWriteSkewAcrossCoordinators) {
  EXPECT_EQ(withdraw_twice(Isolation::serializable), 100);
}

TEST_P(SqlSharing, ACycleAcrossTwoDatabasesAndTwoCoordinatorsHasOneVictim) {
  const auto victims = cross(
      {{{[&](auto& tx) { left.add(tx, -1); }, [&](auto& tx) { right.add(tx, 1); }},
        {[&](auto& tx) { other_right.add(tx, 1); }, [&](auto& tx) { other_left.add(tx, -1); }}}});
  EXPECT_THAT(victims,
              ElementsAre(AllOf(HasSubstr(left_bank.name()), HasSubstr(right_bank.name()))));
}

TEST_P(SqlSharing, AReaderWaitsWhileAnothersBranchIsPrepared) {
  const auto gate = std::make_shared<Gate>();
  const auto hosted = client.host("gate", gate);
  auto told = meanwhile([&] {
    client.atomically([&](Transaction& tx) { left.add(tx, 1), tx.enlist("gate"); }, once);
  });
  ASSERT_TRUE(eventually([&] { return left_bank.prepared() == 1; }));
  EXPECT_THROW(other.atomically([&](Transaction& tx) { other_left.read(tx, "bob"); },
                                {.isolation = Isolation::repeatable_read, .lock_timeout = 100ms}),
               TimeoutException);
  gate->open();
  told.get();
}

TEST(SqlSharingGates, PostgresTakesSixteenCoordinatorsAtATime) {
  const Bank bank{Kind::postgres};
  std::vector<std::unique_ptr<sql::Inspector>> keepers;
  const auto gate_for = [&](std::int64_t log) {
    return sql::caught([&] {
      return keepers.emplace_back(bank.server().connect(bank.name()))->set_up(LogId{log}).gate;
    });
  };
  for (int log = 0; log < 16; ++log) EXPECT_EQ(*gate_for(log), log);
  EXPECT_EQ(*gate_for(3), 3);
  EXPECT_THAT(gate_for(16), Fails(ErrorKind::overloaded, "16 other coordinators"));
  keepers[5].reset();
  EXPECT_TRUE(eventually([&] {
    keepers.pop_back();
    const Result<std::int32_t> gate = gate_for(16);
    return gate && *gate == 5;
  }));
}

INSTANTIATE_TEST_SUITE_P(, SqlSharing, both_kinds, name_of_kind);

}  // namespace
}  // namespace assent
