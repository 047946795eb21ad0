// What a pooled connection keeps from one transaction to the next, and what it must not.

#include <functional>
#include <map>

#include "native.h"

namespace assent {
namespace {

class SqlSessions : public NativeBanks {};

TEST_P(SqlSessions, ConnectionsAndStatementsAreReused) {
  const auto use = [&](Transaction& tx) { return left.read(tx), left.connection(tx); };
  const std::int64_t first = client.atomically(use);
  EXPECT_EQ(client.atomically(use), first);
  const std::string prepared = left_bank.is_postgres()
                                   ? "SELECT generic_plans + custom_plans FROM "
                                     "pg_prepared_statements WHERE statement LIKE 'SELECT balance%'"
                                   : "SELECT VARIABLE_VALUE FROM information_schema.SESSION_STATUS "
                                     "WHERE VARIABLE_NAME = 'COM_STMT_PREPARE'";
  const auto count = [&](Transaction& tx) {
    for (int again = 0; again < 3; ++again) left.read(tx);
    return left.execute(tx, prepared).one<int>();
  };
  // One statement run five times; or since the last reset, it and the question.
  EXPECT_EQ(client.atomically(count), left_bank.is_postgres() ? 5 : 2);
}

TEST_P(SqlSessions, MoreStatementsThanTheCacheHoldsAllRun) {
  client.atomically(
      [&](Transaction& tx) {
        for (int number = 0; number < 300; ++number)
          ASSERT_EQ(left.execute(tx,
                                 left_bank.dialect(fmt::format(
                                     "SELECT {} + balance FROM accounts WHERE name = ?", number)),
                                 "bob")
                        .one<int>(),
                    100 + number);
      },
      once);
}

TEST_P(SqlSessions, ACachedStatementSurvivesAChangeToItsTable) {
  const auto width = [&](Transaction& tx) {
    return left.execute(tx, left_bank.dialect("SELECT * FROM accounts WHERE name = ?"), "bob")
        .columns()
        .size();
  };
  EXPECT_EQ(client.atomically(width, once), 2);
  left_bank.query("ALTER TABLE accounts ADD COLUMN note int");
  EXPECT_EQ(client.atomically(width, once), 3);
}

TEST_P(SqlSessions, ASessionSettingDoesNotReachTheNextTransaction) {
  const bool is_postgres = left_bank.is_postgres();
  client.atomically(
      [&](Transaction& tx) {
        left.execute(tx, is_postgres ? "SET search_path = pg_catalog" : "USE mysql");
      },
      once);
  EXPECT_EQ(client.atomically([&](Transaction& tx) { return left.read(tx); }, once), 100);
}

TEST_P(SqlSessions, NorDoesOneThatAQueryMade) {
  const bool is_postgres = left_bank.is_postgres();
  client.atomically(
      [&](Transaction& tx) {
        left.execute(tx, is_postgres ? "SELECT SET_CONFIG('app.tenant', '7', false)"
                                     : "SELECT @tenant := 7");
      },
      once);
  const char* const ask =
      is_postgres ? "SELECT current_setting('app.tenant', true)" : "SELECT @tenant";
  EXPECT_NE(client.atomically(
                [&](Transaction& tx) { return left.execute(tx, ask).one<sql::Rows::Cell>(); }),
            "7");
}

TEST_P(SqlSessions, NorDoesWhatAStoredFunctionDidHoweverItsTransactionEnded) {
  const bool is_postgres = left_bank.is_postgres();
  left_bank.query(is_postgres ? R"(
      CREATE FUNCTION meddle(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
        SET app.tenant = 7; SET TIME ZONE 3; PERFORM pg_advisory_lock(7); RETURN n; END $$)"
                              : R"(
      CREATE FUNCTION meddle(n int) RETURNS int BEGIN
        SELECT 7 INTO @tenant; SET time_zone = '+03:00'; DO GET_LOCK(DATABASE(), 0); RETURN n; END)");
  // With so few, each transaction waits for the connection of the last.
  Client user = new_client();
  const Teller bank{user, left_bank, {.connections = 2}};
  const Teller other{user, right_bank};
  const auto session = [&](Transaction& tx) {
    const char* const ask = is_postgres ? R"(
        SELECT concat(pg_backend_pid(), current_setting('app.tenant', true), current_setting('TimeZone'),
                      current_setting('idle_in_transaction_session_timeout'), count(*))
        FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"
                                        : R"(
        SELECT CONCAT_WS(' ', CONNECTION_ID(), @tenant, @@time_zone, @@idle_transaction_timeout,
                         IS_FREE_LOCK(DATABASE())))";
    return bank.execute(tx, ask).one<std::string>();
  };
  const std::string fresh = user.atomically(session, once);

  const std::map<std::string, std::function<void(Transaction&)>> endings{
      {"read only", [](Transaction&) {}},
      {"one phase", [&](Transaction& tx) { bank.add(tx, 1); }},
      {"two phases", [&](Transaction& tx) { other.add(tx, 1), bank.add(tx, 1); }},
      {"queued",
       [&](Transaction& tx) {
         other.add(tx, 1);
         bank.queue(tx, "UPDATE accounts SET balance = meddle(balance + 1)");
       }},
      {"aborted", [](Transaction& tx) { tx.abort(); }}};
  for (const auto& [name, end] : endings) {
    Transaction tx = user.begin(once);
    EXPECT_EQ(bank.execute(tx, left_bank.dialect("SELECT meddle(?)"), 5).one<int>(), 5);
    EXPECT_NE(session(tx), fresh);
    end(tx);
    if (name != "aborted") tx.commit();
    EXPECT_EQ(user.atomically(session, once), fresh) << name;
  }
}

TEST_P(SqlSessions, NorDoesADatabaseOrRoleThatWasChosenUnseen) {
  const std::string role = left_bank.name() + "_role";
  left_bank.query("CREATE ROLE " + role);
  left_bank.query(left_bank.is_postgres()
                      ? "CREATE PROCEDURE become() LANGUAGE sql AS 'SET ROLE " + role + "'"
                      : "CREATE PROCEDURE become() SQL SECURITY INVOKER SET ROLE " + role);
  const auto who = [&](Transaction& tx) {
    return left.execute(tx, "SELECT CURRENT_ROLE").one<sql::Rows::Cell>();
  };
  client.atomically(
      [&](Transaction& tx) {
        left.execute(tx, "CALL become()");
        EXPECT_EQ(who(tx), role);
      },
      once);
  EXPECT_NE(client.atomically(who, once), role);

  client.atomically(
      [&](Transaction& tx) {
        run_natively(tx, {left_bank.is_postgres() ? "SET search_path = pg_catalog" : "USE mysql"});
      },
      once);
  EXPECT_EQ(client.atomically([&](Transaction& tx) { return left.read(tx); }, once), 100);
}

TEST_P(SqlSessions, ASessionsLockLastsUntilItsPreparedBranchHasCommitted) {
  const bool is_postgres = left_bank.is_postgres();
  const auto is_free = [&] {
    return left_bank
        .query(is_postgres ? "SELECT pg_try_advisory_xact_lock(7)"
                           : "SELECT IS_FREE_LOCK(DATABASE())")
        .one<bool>();
  };
  const auto gate = std::make_shared<Gate>();
  const auto hosted = client.host("gate", gate);
  auto committed = meanwhile([&] {
    client.atomically(
        [&](Transaction& tx) {
          left.execute(
              tx, is_postgres ? "SELECT pg_advisory_lock(7)" : "SELECT GET_LOCK(DATABASE(), 0)");
          left.add(tx, 1);
          tx.enlist("gate");
        },
        once);
  });
  EXPECT_TRUE(eventually([&] { return left_bank.prepared() == 1; }));
  EXPECT_FALSE(is_free());
  gate->open();
  committed.get();
  EXPECT_TRUE(eventually(is_free));
}

TEST_P(SqlSessions, ASessionKeepsWhatItsLoginGaveIt) {
  const bool is_postgres = left_bank.is_postgres();
  const std::string user = left_bank.name() + "_limited";
  left_bank.query(fmt::format(
      fmt::runtime(is_postgres
                       ? "CREATE ROLE {0} LOGIN; ALTER ROLE {0} SET statement_timeout = '77s'"
                       : "CREATE USER {0} WITH MAX_STATEMENT_TIME 77 MAX_USER_CONNECTIONS 9; GRANT "
                         "ALL ON {1}.* TO {0}"),
      user, left_bank.name()));
  Client other = new_client();
  const Teller limited{
      other, left_bank,
      left_bank.server().source(left_bank.name(), left_bank.server().url(left_bank.name(), user))};
  const auto limit = [&](Transaction& tx) {
    return limited
        .execute(tx, is_postgres ? "SHOW statement_timeout" : "SELECT @@max_statement_time")
        .one<std::string>();
  };
  for (int run = 0; run < 2; ++run)
    EXPECT_THAT(other.atomically(limit, once), testing::StartsWith("77"));
}

TEST_P(SqlSessions, AFunctionThatDropsCachedStatementsCostsOnlyARetry) {
  right_bank.query("CREATE FUNCTION forget() RETURNS void LANGUAGE sql AS 'DEALLOCATE ALL'");
  client.atomically([&](Transaction& tx) { right.execute(tx, "SELECT forget()"); }, once);
  EXPECT_EQ(client.atomically([&](Transaction& tx) { return right.read(tx); }, briskly), 100);
}

TEST_P(SqlSessions, SqlMayDropCachedStatementsButNotChangeANamedLevel) {
  Transaction tx = client.begin({.isolation = Isolation::serializable});
  right.read(tx);
  right.execute(tx, "DEALLOCATE ALL");
  EXPECT_EQ(right.read(tx), 100);
  EXPECT_THAT([&] { left.execute(tx, "set transaction isolation level read committed"); },
              ThrowsSaying<Error>("has named its isolation level"));
}

INSTANTIATE_TEST_SUITE_P(, SqlSessions, both_kinds, name_of_kind);

}  // namespace
}  // namespace assent
