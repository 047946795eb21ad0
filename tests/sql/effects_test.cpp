// What a PostgreSQL query does besides reading must not happen unless its transaction commits.

#include "native.h"

namespace assent {
namespace {

class SqlFailuresOfQueries : public NativeBanks {
 protected:
  SqlFailuresOfQueries() {
    left_bank.query("CREATE FUNCTION ring() RETURNS void AS 'NOTIFY bell' LANGUAGE sql");
    PQclear(PQexec(listener_.get(), "LISTEN bell"));
  }

  /// Since the last call.
  int rings() {
    PQclear(PQexec(listener_.get(), "SELECT 1"));
    int count = 0;
    for (; PGnotify* const ring = PQnotifies(listener_.get()); ++count) PQfreemem(ring);
    return count;
  }

  /// `work` is in the left bank, and the right one has a write.
  void expect_refused(const std::function<void(Transaction&)>& work) {
    EXPECT_THAT(
        [&] { client.atomically([&](Transaction& tx) { right.add(tx, 1), work(tx); }); },
        testing::ThrowsMessage<Error>(testing::ContainsRegex("cannot (be prepared|PREPARE)")));
    EXPECT_EQ(right_bank.balance(), 100);
    EXPECT_EQ(rings(), 0);
  }

  std::string url() const { return left_bank.server().url(left_bank.name()); }

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> listener_{PQconnectdb(url().c_str()), PQfinish};
};

TEST_P(SqlFailuresOfQueries, AWriteToAForeignTableDoesNotPassForARead) {
  left_bank.query(fmt::format(
      "CREATE EXTENSION postgres_fdw; CREATE SERVER own FOREIGN DATA WRAPPER postgres_fdw OPTIONS "
      "(host '127.0.0.1', port '{}', dbname '{}');"
      "CREATE USER MAPPING FOR admin SERVER own OPTIONS (user 'admin');"
      "CREATE FOREIGN TABLE far (balance int) SERVER own OPTIONS (table_name 'accounts')",
      left_bank.server().port(), left_bank.name()));
  expect_refused([&](Transaction& tx) {
    left.execute(tx, "WITH x AS (UPDATE far SET balance = 7 RETURNING 1) SELECT count(*) FROM x");
  });
  client.atomically(
      [&](Transaction& tx) { right.add(tx, 1), left.execute(tx, "SELECT * FROM far"); }, once);
  EXPECT_EQ(left_bank.balance() + right_bank.balance(), 201);
}

TEST_P(SqlFailuresOfQueries, NorDoesANotificationHoweverItIsMade) {
  const std::vector<std::vector<std::string>> ways{
      {"SELECT pg_notify('bell', '')"},
      {"SELECT ring()"},
      {"SET LOCAL client_min_messages = warning", "SELECT ring()"}};
  for (const std::vector<std::string>& statements : ways) {
    SCOPED_TRACE(statements.front());
    expect_refused([&](Transaction& tx) {
      for (const std::string& statement : statements) left.execute(tx, statement);
    });
    expect_refused([&](Transaction& tx) { run_natively(tx, statements); });
  }
  expect_refused([&](Transaction& tx) {
    Postgres{client, left_bank.name(), url()}.native(tx, [](PGconn* connection) {
      PQsetNoticeReceiver(connection, [](void*, const PGresult*) {}, nullptr);
      PQclear(PQexec(connection, "SELECT ring()"));
    });
  });
}

TEST_P(SqlFailuresOfQueries, NativeCodeMayPutTheNoticeReceiverBack) {
  expect_refused([&](Transaction& tx) {
    Postgres{client, left_bank.name(), url()}.native(tx, [](PGconn* connection) {
      PQsetNoticeReceiver(connection, PQsetNoticeReceiver(connection, nullptr, nullptr), nullptr);
      PQclear(PQexec(connection, "SELECT ring()"));
    });
  });
}

TEST_P(SqlFailuresOfQueries, AReaderThatTurnsMessagesOffStillCommits) {
  for (const sql::Intent intent : {sql::Intent::read, sql::Intent::write}) {
    const auto read = [&](Transaction& tx) {
      left.declare(tx, intent);
      left.execute(tx, "SET LOCAL client_min_messages = warning");
      return left.read(tx);
    };
    EXPECT_EQ(client.atomically(read, once), 100);
  }
}

TEST_P(SqlFailuresOfQueries, SuchAReaderCannotCallPgNotify) {
  expect_refused([&](Transaction& tx) {
    left.declare(tx, sql::Intent::read);
    left.execute(tx, "SET LOCAL client_min_messages = warning");
    left.execute(tx, "SELECT pg_notify('bell', '')");
  });
}

TEST_P(SqlFailuresOfQueries, ANotificationAloneIsSentIfItCommits) {
  client.atomically([&](Transaction& tx) { right.read(tx), left.execute(tx, "SELECT ring()"); });
  EXPECT_EQ(rings(), 1);

  Transaction tx = client.begin();
  left.execute(tx, "SELECT ring()");
  tx.abort();
  client.atomically([&](Transaction& next) { left.read(next); });
  EXPECT_EQ(rings(), 0);
}

TEST_P(SqlFailuresOfQueries, AReadersVoteDoesNotRunAHeldCursor) {
  left_bank.query(
      "CREATE FUNCTION empty() RETURNS void AS 'UPDATE accounts SET balance = 0' LANGUAGE sql");
  client.atomically([&](Transaction& tx) {
    right.add(tx, 1);
    left.execute(tx, "DECLARE unread CURSOR WITH HOLD FOR SELECT empty(), ring()");
  });
  EXPECT_EQ(left_bank.balance(), 100);
  EXPECT_EQ(rings(), 0);
}

INSTANTIATE_TEST_SUITE_P(, SqlFailuresOfQueries, testing::Values(Kind::postgres), name_of_kind);

}  // namespace
}  // namespace assent
