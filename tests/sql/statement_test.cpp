#include <limits>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include "native.h"

namespace assent {
namespace {

class SqlStatements : public NativeBanks {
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
