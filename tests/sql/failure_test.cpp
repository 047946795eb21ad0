#include <assent/local/proxy.h>

#include "databases.h"

namespace assent {
namespace {

class SqlFailures : public TwoBanks {
 protected:
  std::unique_ptr<sql::Inspector> lock_alice() {
    auto session = left_bank.server().connect(left_bank.name());
    session->query("BEGIN; UPDATE accounts SET balance = balance WHERE name = 'alice'");
    return session;
  }
};

TEST_P(SqlFailures, AnErrorInTheSqlAbortsWithTheDatabasesMessageAndIsNotRetried) {
  int runs = 0;
  const auto overdraw = [&](Transaction& tx) {
    ++runs;
    right.add(tx, 500);
    left.add(tx, -500);
  };
  EXPECT_THAT([&] { client.atomically(overdraw, briskly); },
              testing::Throws<sql::StatementError>(AllOf(
                  testing::Property(&sql::StatementError::sqlstate, testing::StartsWith("23")),
                  testing::Property(&Error::what,
                                    testing::ContainsRegex("bank.*(constraint|CONSTRAINT)")))));
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(right_bank.balance(), 100);
}

TEST_P(SqlFailures, AnErrorThatIsSwallowedStillAbortsEverything) {
  const auto body = [&](Transaction& tx) {
    transfer(tx, 10);
    std::ignore =
        sql::caught([&] { return left.execute(tx, "INSERT INTO accounts VALUES ('bob', 1)"); });
  };
  EXPECT_THAT([&] { client.atomically(body); }, ThrowsSaying<Error>("uplicate"));
  EXPECT_EQ(left_bank.balance(), 100);
  EXPECT_EQ(right_bank.balance(), 100);
}

TEST_P(SqlFailures, MisusedStatementsAreRefusedAndLeaveThePoolWorking) {
  using Use = std::function<void(Transaction&)>;
  for (const Use& misuse : std::vector<Use>{
           [&](Transaction& tx) { left.execute(tx, left_bank.dialect("SELECT ?, ?"), 1); },
           [&](Transaction& tx) { left.execute(tx, left_bank.dialect("SELECT 1 + ?")); },
           [&](Transaction& tx) { left.execute(tx, left_bank.dialect("SELEC ?"), 1); },
           [&](Transaction& tx) { left.execute(tx, std::string_view{"SELECT 1\0; x", 12}); },
           [&](Transaction& tx) { left.execute(tx, "COPY accounts FROM STDIN"); },
           [&](Transaction& tx) { left.execute(tx, "COPY accounts TO STDOUT"); },
           [&](Transaction& tx) {
             left.execute(tx, "LOAD DATA LOCAL INFILE '/dev/null' INTO TABLE accounts");
           },
           [&](Transaction& tx) { right.add(tx, 1, std::string{"alice\0x", 7}); },
           [&](Transaction& tx) { left.read(tx), left.declare(tx, sql::Intent::read); },
           [&](Transaction& tx) { left.declare(tx, sql::Intent::read), left.add(tx, 1); }}) {
    for (int time = 0; time < 2; ++time)
      EXPECT_THAT([&] { client.atomically(misuse, once); },
                  testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::invalid)));
    EXPECT_EQ(
        client.atomically([&](Transaction& tx) { return left.read(tx) + right.read(tx); }, once),
        200);
  }
}

TEST_P(SqlFailures, ALostConnectionIsRetried) {
  int runs = 0;
  client.atomically(
      [&](Transaction& tx) {
        left.add(tx, -10);
        if (++runs <= 2) left_bank.kill_connection(left.connection(tx));
        if (runs == 1) left.read(tx);
        right.add(tx, 10);
      },
      briskly);
  EXPECT_EQ(runs, 3);
  EXPECT_EQ(left_bank.balance(), 90);
  EXPECT_EQ(right_bank.balance(), 110);
}

TEST_P(SqlFailures, APooledConnectionThatHasClosedCostsNoRun) {
  left_bank.kill_connection(
      client.atomically([&](Transaction& tx) { return left.connection(tx); }));
  client.atomically([&](Transaction& tx) { transfer(tx, 10); }, once);
  EXPECT_EQ(left_bank.balance(), 90);
}

TEST_P(SqlFailures, AReaderWhoseConnectionIsLostCannotVouchForWhatItRead) {
  Transaction tx = client.begin();
  right.add(tx, left.read(tx));
  left_bank.kill_connection(left.connection(tx));
  EXPECT_THROW(tx.commit(), PersistenceException);
  EXPECT_EQ(right_bank.balance(), 100);
}

TEST_P(SqlFailures, ASerializationFailureIsRetried) {
  int runs = 0;
  client.atomically(
      [&](Transaction& tx) {
        const int balance = right.read(tx);
        if (++runs == 1) right_bank.query("UPDATE accounts SET balance = 7");
        right.add(tx, balance);
      },
      {.isolation = Isolation::repeatable_read, .retry_delay = 1ms});
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(right_bank.balance(), 14);
}

TEST_P(SqlFailures, ATimeoutCancelsTheStatementAndNothingIsPreparedOnceItIsUnblocked) {
  auto blocker = lock_alice();
  const auto body = [&](Transaction& tx) {
    right.add(tx, 1);
    left.add(tx, 1, "bob");
    left.add(tx, -2);
  };
  EXPECT_THROW(client.atomically(body, {.timeout = 700ms}), TimeoutException);
  // Its other row comes free while the one that it waited for is still locked.
  left_bank.query("UPDATE accounts SET balance = balance + 5 WHERE name = 'bob'");
  EXPECT_TRUE(eventually([&] { return left_bank.lock_waits() == 0; }));
  blocker->query("COMMIT");
  EXPECT_EQ(left_bank.balance("bob"), 105);
  EXPECT_EQ(right_bank.balance(), 100);
}

TEST_P(SqlFailures, ATimeoutCancelsAStatementThatWentWithTheCommit) {
  const auto blocker = lock_alice();
  for (const bool is_alone : {true, false}) {
    const auto body = [&](Transaction& tx) {
      if (!is_alone) right.add(tx, 1);
      left.queue(tx, "UPDATE accounts SET balance = 0");
    };
    EXPECT_THROW(client.atomically(body, {.timeout = 500ms}), TimeoutException);
    EXPECT_TRUE(eventually([&] { return left_bank.lock_waits() == 0; }));
  }
  blocker->query("COMMIT");
  EXPECT_EQ(left_bank.balance() + right_bank.balance(), 200);
}

TEST_P(SqlFailures, ALockTimeoutAppliesToRows) {
  const auto blocker = lock_alice();
  EXPECT_THAT(
      [&] { client.atomically([&](Transaction& tx) { left.add(tx, 1); }, {.lock_timeout = 0s}); },
      testing::ThrowsMessage<TimeoutException>(testing::ContainsRegex("[lL]ock (wait )?timeout")));
}

TEST_P(SqlFailures, ADeferredConstraintIsTheUsersErrorHoweverTheCommitGoes) {
  right_bank.query(
      "CREATE TABLE cards (owner varchar(20) REFERENCES accounts DEFERRABLE INITIALLY DEFERRED)");
  using Use = std::function<void(Transaction&)>;
  for (const Use& also : std::vector<Use>{
           [](Transaction&) {}, [&](Transaction& tx) { left.add(tx, 1); },
           [&](Transaction& tx) { left.add(tx, 1), Store{client, "main"}.put(tx, "k", "v"); }}) {
    int runs = 0;
    const auto body = [&](Transaction& tx) {
      ++runs;
      right.execute(tx, "INSERT INTO cards VALUES ('nobody')");
      also(tx);
    };
    EXPECT_THAT([&] { client.atomically(body, briskly); },
                ThrowsSaying<Error>("violates foreign key"));
    EXPECT_EQ(runs, 1);
  }
  EXPECT_EQ(left_bank.balance(), 100);
}

TEST_P(SqlFailures, WhatCannotBePreparedOrUndoneIsRefused) {
  if (!left_bank.is_postgres()) left_bank.query("CREATE TABLE notes (id int) ENGINE = MyISAM");
  const auto body = [&](Transaction& tx) {
    right.add(tx, 1);
    left.execute(tx, left_bank.is_postgres() ? "NOTIFY everyone" : "INSERT INTO notes VALUES (1)");
  };
  EXPECT_THAT(
      [&] { client.atomically(body); },
      ThrowsSaying<Error>(left_bank.is_postgres() ? "cannot PREPARE" : "use ENGINE = InnoDB"));
  EXPECT_EQ(right_bank.balance(), 100);
}

TEST_P(SqlFailures, ALostReplyToACommitInOnePhaseIsNeverCalledAnAbort) {
  local::Proxy proxy{left_bank.server().port()};
  Client distant = new_client();
  const Teller teller{
      distant, left_bank,
      left_bank.server().source(left_bank.name(),
                                left_bank.server().url(left_bank.name(), "", proxy.port()))};
  int commits = 0;
  for (int round = 0; round < 20; ++round) {
    Transaction tx = distant.begin();
    teller.add(tx, 1);
    // The request is lost, or else its reply.
    proxy.half_close(round % 2 == 0 ? local::Proxy::Direction::to_client
                                    : local::Proxy::Direction::to_server);
    try {
      tx.commit();
      ++commits;
    } catch (const PersistenceException&) {
      EXPECT_EQ(client.outcome(tx.id()), Outcome::aborted);
    }
    ASSERT_EQ(left_bank.balance(), 100 + commits);
  }
  EXPECT_GT(commits, 0);
  EXPECT_LT(commits, 20);
}

TEST_P(SqlFailures, AServiceThatGoesAwayBeforeTheCommitAbortsIt) {
  Transaction tx = client.begin();
  right.add(tx, 1);
  {
    Client service = new_client();
    service.join(tx.token(), [teller = Teller{service, left_bank}](Transaction& part) {
      teller.add(part, -1);
    });
  }
  EXPECT_THROW(tx.commit(), PersistenceException);
  EXPECT_EQ(right_bank.balance(), 100);
}

TEST_P(SqlFailures, AClientThatClosesStopsItsStatement) {
  const auto blocker = lock_alice();
  std::optional<Client> closing = new_client();
  Transaction tx = closing->begin();
  auto waiting = meanwhile([&, teller = Teller{*closing, left_bank}] { teller.add(tx, 1); });
  ASSERT_TRUE(eventually([&] { return left_bank.lock_waits() == 1; }));
  closing.reset();
  EXPECT_THROW(waiting.get(), PersistenceException);
  EXPECT_TRUE(eventually([&] { return left_bank.lock_waits() == 0; }));
}

TEST_P(SqlFailures, ADeadlockThroughThePoolEndsInARetry) {
  Client small = new_client();
  const Teller teller{small, left_bank, {.connections = 2}};
  const Store store{small, "main"};
  Transaction first = small.begin();
  Transaction second = small.begin();
  Transaction third = small.begin();
  for (Transaction* tx : {&first, &second, &third}) store.put(*tx, to_string(tx->id()), "");
  teller.read(first);
  teller.read(second);
  EXPECT_THAT([&] { teller.read(third); },
              ThrowsSaying<PersistenceException>("sql::Options::connections"));
}

INSTANTIATE_TEST_SUITE_P(, SqlFailures, both_kinds, name_of_kind);

}  // namespace
}  // namespace assent
