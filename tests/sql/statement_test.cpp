#include <libpq-fe.h>
#include <limits>
#include <mysql.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <assent/mariadb.h>
#include <assent/postgres.h>

#include "databases.h"

namespace assent {
namespace {

class SqlStatements : public TwoBanks {
 protected:
  /// Whether the left bank was told to prepare a branch.
  bool prepares(const std::function<void(Transaction&)>& work) {
    if (left_bank.is_postgres()) {
      left_bank.query("ALTER SYSTEM SET log_statement = 'all'");
      left_bank.query("SELECT pg_reload_conf()");
    }
    const auto count = [&] {
      return left_bank.is_postgres() ? left_bank.server().log().rfind("PREPARE TRANSACTION")
                                     : left_bank.query("SHOW GLOBAL STATUS LIKE 'Com_xa_prepare'")
                                           .get<std::size_t>(0, 1);
    };
    EXPECT_TRUE(eventually([&] {
      return !left_bank.is_postgres() ||
             left_bank.query("SHOW log_statement").one<std::string>() == "all";
    }));
    const std::size_t before = count();
    client.atomically(work, once);
    return count() != before;
  }

  /// Runs each statement as existing code might, ignoring any error.
  template <class Tx>
  auto run_natively(Tx& tx, const std::vector<std::string>& statements) {
    const std::string url = left_bank.server().url(left_bank.name());
    if (left_bank.is_postgres()) {
      return Postgres{client, left_bank.name(), url}.native(tx, [&statements](PGconn* connection) {
        for (const std::string& statement : statements)
          PQclear(PQexec(connection, statement.c_str()));
      });
    }
    return MariaDb{client, left_bank.name(), url}.native(tx, [&statements](MYSQL* connection) {
      for (const std::string& statement : statements) {
        if (mysql_query(connection, statement.c_str()) == 0)
          mysql_free_result(mysql_store_result(connection));
      }
    });
  }

  const std::string take_one = "UPDATE accounts SET balance = balance - 1 WHERE name = 'alice'";
};

TEST_P(SqlStatements, ATransferIsVisibleAsSoonAsItHasCommitted) {
  const Store store{client, "main"};
  const auto left_session = left_bank.server().connect(left_bank.name());
  const auto right_session = right_bank.server().connect(right_bank.name());
  for (int done = 1; done <= 50; ++done) {
    client.atomically(
        [&](Transaction& tx) {
          transfer(tx, 1);
          store.add(tx, "transfers", 1);
        },
        once);
    ASSERT_EQ(left_session->query("SELECT min(balance) FROM accounts").one<int>(), 100 - done);
    ASSERT_EQ(right_session->query("SELECT max(balance) FROM accounts").one<int>(), 100 + done);
  }
  EXPECT_EQ(client.atomically([&](Transaction& tx) { return store.get(tx, "transfers"); }), "50");
}

TEST_P(SqlStatements, AnAbortUndoesBoth) {
  Transaction tx = client.begin();
  transfer(tx, 10);
  EXPECT_EQ(left.read(tx), 90);
  tx.abort();
  EXPECT_EQ(
      client.atomically([&](Transaction& next) { return left.read(next) + right.read(next); }),
      200);
  EXPECT_EQ(left_bank.balance(), 100);
}

TEST_P(SqlStatements, OnlyAWriterBesideAnotherIsPrepared) {
  EXPECT_TRUE(prepares([&](Transaction& tx) { transfer(tx, 1); }));
  EXPECT_FALSE(prepares([&](Transaction& tx) { right.add(tx, left.read(tx)); }));
  EXPECT_FALSE(prepares([&](Transaction& tx) { left.add(tx, right.read(tx)); }));
  EXPECT_EQ(right_bank.balance(), 200);
  EXPECT_EQ(left_bank.balance(), 299);
  EXPECT_TRUE(eventually([&] { return left_bank.marks() + right_bank.marks() == 0; }));
}

TEST_P(SqlStatements, AWriteInsideASelectIsAWrite) {
  left_bank.query(left_bank.is_postgres()
                      ? "CREATE FUNCTION take() RETURNS int LANGUAGE sql AS $$" + take_one +
                            " RETURNING 1$$"
                      : "CREATE FUNCTION take() RETURNS int BEGIN " + take_one + "; RETURN 1; END");
  EXPECT_TRUE(prepares([&](Transaction& tx) {
    left.read(tx);
    left.execute(tx, "SELECT take()");
    right.add(tx, 1);
  }));
  EXPECT_EQ(left_bank.balance(), 99);
}

TEST_P(SqlStatements, ValuesComeBackAsTheyWent) {
  left_bank.query(
      fmt::format("CREATE TABLE things (whole bigint, part double precision, flag boolean, words "
                  "text, bytes {}, nothing int)",
                  left_bank.is_postgres() ? "bytea" : "longblob"));
  const std::string words = "'); DROP TABLE things; -- \\ \"ünï\" 💶";
  const std::string bytes = std::string{"\0\xff\\x", 4} + std::string(3'000'000, '\1');
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  const sql::Rows rows = client.atomically(
      [&](Transaction& tx) {
        const sql::Rows inserted =
            left.execute(tx, left_bank.dialect("INSERT INTO things VALUES (?, ?, ?, ?, ?, ?)"),
                         least, 0.1 + 0.2, true, words, sql::Bytes{bytes}, std::optional<int>{});
        EXPECT_EQ(inserted.affected(), 1);
        return left.execute(tx, "SELECT * FROM things");
      },
      once);
  EXPECT_TRUE(
      (rows.as<std::int64_t, double, bool, std::string, std::string, std::optional<int>>() ==
       std::vector{std::tuple{least, 0.1 + 0.2, true, words, bytes, std::optional<int>{}}}));
  EXPECT_EQ(rows.get<std::string>(0, "words"), words);

  EXPECT_THAT([&] { rows.get<int>(0, "whole"); }, ThrowsSaying<Error>("does not fit"));
  EXPECT_THAT([&] { rows.get<int>(0, "nothing"); },
              ThrowsSaying<Error>("NULL; ask for a std::optional"));
  EXPECT_THAT([&] { rows.get<int>(0, "other"); }, ThrowsSaying<Error>("there are: whole, part"));
  EXPECT_THAT([&] { rows.get<int>(1, 0); }, ThrowsSaying<Error>("no row 1"));
  EXPECT_THAT([&] { rows.one<int>(); }, ThrowsSaying<Error>("there are 1 of 6"));
}

TEST_P(SqlStatements, EmptyTextIsNotNullAndAnUnchangedRowIsMatched) {
  client.atomically(
      [&](Transaction& tx) {
        left.execute(tx, left_bank.dialect("INSERT INTO accounts VALUES (?, 0)"), "");
        EXPECT_EQ(left.add(tx, 0, "").affected(), 1);
        EXPECT_EQ(left.add(tx, 0, "nobody").affected(), 0);
      },
      once);
}

TEST_P(SqlStatements, ConnectionsAndStatementsAreReused) {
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

TEST_P(SqlStatements, MoreStatementsThanTheCacheHoldsAllRun) {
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

TEST_P(SqlStatements, ACachedStatementSurvivesAChangeToItsTable) {
  const auto width = [&](Transaction& tx) {
    return left.execute(tx, left_bank.dialect("SELECT * FROM accounts WHERE name = ?"), "bob")
        .columns()
        .size();
  };
  EXPECT_EQ(client.atomically(width, once), 2);
  left_bank.query("ALTER TABLE accounts ADD COLUMN note int");
  EXPECT_EQ(client.atomically(width, once), 3);
}

TEST_P(SqlStatements, ASessionSettingDoesNotReachTheNextTransaction) {
  const bool is_postgres = left_bank.is_postgres();
  client.atomically(
      [&](Transaction& tx) {
        left.execute(tx, is_postgres ? "SET search_path = pg_catalog" : "USE mysql");
      },
      once);
  EXPECT_EQ(client.atomically([&](Transaction& tx) { return left.read(tx); }, once), 100);
}

TEST_P(SqlStatements, NorDoesOneThatAQueryMade) {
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

TEST_P(SqlStatements, NorDoesWhatAStoredFunctionDidHoweverItsTransactionEnded) {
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

TEST_P(SqlStatements, NorDoesADatabaseOrRoleThatWasChosenUnseen) {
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

TEST_P(SqlStatements, ASessionsLockLastsUntilItsPreparedBranchHasCommitted) {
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

TEST_P(SqlStatements, ASessionKeepsWhatItsLoginGaveIt) {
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

TEST_P(SqlStatements, AFunctionThatDropsCachedStatementsCostsOnlyARetry) {
  right_bank.query("CREATE FUNCTION forget() RETURNS void LANGUAGE sql AS 'DEALLOCATE ALL'");
  client.atomically([&](Transaction& tx) { right.execute(tx, "SELECT forget()"); }, once);
  EXPECT_EQ(client.atomically([&](Transaction& tx) { return right.read(tx); }, briskly), 100);
}

TEST_P(SqlStatements, SqlMayDropCachedStatementsButNotChangeANamedLevel) {
  Transaction tx = client.begin({.isolation = Isolation::serializable});
  right.read(tx);
  right.execute(tx, "DEALLOCATE ALL");
  EXPECT_EQ(right.read(tx), 100);
  EXPECT_THAT([&] { left.execute(tx, "set transaction isolation level read committed"); },
              ThrowsSaying<Error>("has named its isolation level"));
}

TEST_P(SqlStatements, NoStatementCanEndTheTransaction) {
  for (const std::string statement :
       {"COMMIT", "  commit;", ";END", "/* a /* nested */ comment */ COMMIT",
        "-- x\rCOMMIT AND CHAIN", "ROLLBACK", "abort", "rollback work",
        "PREPARE/**/TRANSACTION 'x'", "BEGIN", "START TRANSACTION", "XA END 'x'",
        "SELECT 1; COMMIT", "DO $$ BEGIN COMMIT; END $$", "BEGIN NOT ATOMIC COMMIT; END",
        "/*! COMMIT */ SET autocommit = wrong", "VACUUM"}) {
    Transaction tx = client.begin();
    transfer(tx, 1);
    EXPECT_THAT([&] { left.execute(tx, statement); },
                testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::invalid)))
        << statement;
    EXPECT_THROW(tx.commit(), Error);
    ASSERT_EQ(left_bank.balance(), 100) << statement;
  }
}

TEST_P(SqlStatements, ASchemaChangeIsPartOfTheTransactionOrIsRefused) {
  Transaction tx = client.begin();
  transfer(tx, 1);
  const Result<sql::Rows> made =
      sql::caught([&] { return left.execute(tx, "CREATE TABLE more (id int)"); });
  EXPECT_EQ(static_cast<bool>(made), left_bank.is_postgres());
  tx.abort();
  EXPECT_EQ(left_bank.balance(), 100);
  EXPECT_THROW(left_bank.query("SELECT * FROM more"), Error);
}

TEST_P(SqlStatements, SavepointsWork) {
  client.atomically(
      [&](Transaction& tx) {
        transfer(tx, 1);
        left.execute(tx, "SAVEPOINT here");
        left.add(tx, 50);
        left.execute(tx, "ROLLBACK TO SAVEPOINT here");
      },
      once);
  EXPECT_EQ(left_bank.balance(), 99);
}

TEST_P(SqlStatements, NativeCodeJoinsTheTransaction) {
  EXPECT_TRUE(prepares([&](Transaction& tx) {
    run_natively(tx, {take_one, "SELECT 1", take_one});
    EXPECT_EQ(left.read(tx), 98);
    right.add(tx, 2);
  }));
  EXPECT_EQ(left_bank.balance(), 98);
}

TEST_P(SqlStatements, NativeCodeCannotCommitOrHideAFailure) {
  using Script = std::vector<std::string>;
  for (const Script& script : {Script{take_one, "COMMIT"}, Script{"COMMIT", take_one, "COMMIT"},
                               Script{take_one, "PREPARE TRANSACTION 'mine'"},
                               Script{"ROLLBACK", "BEGIN", take_one, "COMMIT"},
                               Script{"INSERT INTO accounts VALUES ('bob', 1)", take_one}}) {
    const auto body = [&](Transaction& tx) {
      transfer(tx, 1);
      run_natively(tx, script);
    };
    EXPECT_THAT([&] { client.atomically(body, once); },
                testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::invalid)))
        << script[1];
    ASSERT_EQ(left_bank.balance() + right_bank.balance(), 200) << script[1];
  }
}

TEST_P(SqlStatements, WhatNativeCodeThrowsReachesItsCaller) {
  const Postgres handle{client, right_bank.name(), right_bank.server().url(right_bank.name())};
  Transaction tx = client.begin();
  transfer(tx, 1);
  EXPECT_EQ(handle.native(tx, [](PGconn* connection) { return std::string{PQdb(connection)}; }),
            right_bank.name());
  EXPECT_THROW(handle.native(tx, [](PGconn*) { throw std::out_of_range{"mine"}; }),
               std::out_of_range);
  EXPECT_THAT([&] { tx.commit(); }, ThrowsSaying<Error>("mine"));
}

TEST_P(SqlStatements, ManyCoroutinesShareAFewConnectionsInEitherOrder) {
  constexpr int count = 200;
  for (const Bank* bank : {&left_bank, &right_bank})
    bank->query("CREATE TABLE entries (id int PRIMARY KEY)");
  Client small = new_client();
  const std::array tellers{Teller{small, left_bank, {.connections = 4}},
                           Teller{small, right_bank, {.connections = 4}}};
  const auto enter = [&](int id) -> Awaitable<> {
    const auto body = [&](AsyncTransaction& tx) -> Awaitable<> {
      for (const int side : {id % 2, 1 - id % 2}) {
        const std::string insert = fmt::format("INSERT INTO entries VALUES ({})", id);
        co_await tellers.at(static_cast<std::size_t>(side)).execute(tx, insert);
      }
    };
    co_await small.async_atomically(body, once);
  };
  boost::asio::io_context context;
  std::vector<std::future<void>> done(count);
  for (int id = 0; auto& result : done)
    result = co_spawn(context, enter(id++), boost::asio::use_future);
  context.run();
  for (auto& result : done) result.get();
  for (const Bank* bank : {&left_bank, &right_bank})
    EXPECT_EQ(bank->query("SELECT count(*) FROM entries").one<int>(), count);
}

TEST_P(SqlStatements, ACoroutineCanDeclareAndUseNativeCode) {
  const std::vector<std::string> script{take_one};
  const auto body = [&](AsyncTransaction& tx) -> Awaitable<int> {
    co_await left.declare(tx, sql::Intent::write, "alice");
    co_await run_natively(tx, script);
    co_return (co_await left.execute(tx, "SELECT min(balance) FROM accounts")).one<int>();
  };
  boost::asio::io_context context;
  auto balance = co_spawn(context, client.async_atomically(body), boost::asio::use_future);
  context.run();
  EXPECT_EQ(balance.get(), 99);
}

TEST_P(SqlStatements, ServicesThatJoinShareTheDatabaseAndSeeTheirOwnWork) {
  Client service = new_client();
  const Teller theirs{service, left_bank};
  client.atomically(
      [&](Transaction& tx) {
        left.add(tx, -5);
        service.join(tx.token(), [&](Transaction& part) { theirs.add(part, 2, "bob"); });
        service.join(tx.token(), [&](Transaction& part) {
          theirs.add(part, theirs.read(part, "bob") - 99, "bob");
        });
      },
      once);
  EXPECT_EQ(left_bank.balance("alice"), 95);
  EXPECT_EQ(left_bank.balance("bob"), 105);
}

TEST_P(SqlStatements, QueuedStatementsRunInOrderBeforeTheNextOperation) {
  left_bank.query("CREATE TABLE entries (id int PRIMARY KEY)");
  client.atomically(
      [&](Transaction& tx) {
        for (int id = 0; id < 2500; ++id)
          left.queue(tx, left_bank.dialect("INSERT INTO entries VALUES (?)"), id);
        left.queue(tx, "UPDATE accounts SET balance = (SELECT count(*) FROM entries)");
        EXPECT_EQ(left.read(tx), 2500);
      },
      once);
}

TEST_P(SqlStatements, QueuedStatementsCommitOrFailWithTheTransaction) {
  const Store store{client, "main"};
  using Use = std::function<void(Transaction&)>;
  int balance = 100;
  for (const Use& first : std::vector<Use>{
           [](Transaction&) {},
           [&](Transaction& tx) { right.queue(tx, "UPDATE accounts SET balance = balance + 1"); },
           [&](Transaction& tx) { right.read(tx); },
           [&](Transaction& tx) { store.put(tx, "k", "v"); },
           [&](Transaction& tx) { tx.token(); }}) {
    for (const std::optional<Isolation> level :
         {std::optional<Isolation>{}, std::optional{Isolation::serializable}}) {
      const auto take = [&](int amount) {
        client.atomically(
            [&](Transaction& tx) {
              first(tx);
              left.queue(tx, left_bank.dialect("UPDATE accounts SET balance = balance - ?"),
                         amount);
            },
            {.isolation = level});
      };
      take(1);
      EXPECT_THAT([&] { take(500); },
                  testing::Throws<Error>(testing::Property(&Error::kind, ErrorKind::invalid)));
      ASSERT_EQ(left_bank.balance(), --balance);
    }
  }
  EXPECT_EQ(right_bank.balance(), 102);
}

TEST_P(SqlStatements, AQueuedStatementCannotEndTheTransactionEither) {
  Transaction tx = client.begin();
  left.queue(tx, take_one);
  left.queue(tx, "COMMIT");
  EXPECT_THAT([&] { tx.commit(); }, ThrowsSaying<Error>("would split"));
  EXPECT_EQ(left_bank.balance(), 100);
}

INSTANTIATE_TEST_SUITE_P(, SqlStatements, both_kinds, name_of_kind);

}  // namespace
}  // namespace assent
