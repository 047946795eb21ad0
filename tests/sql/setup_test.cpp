#include "databases.h"

namespace assent {
namespace {

class SqlSetup : public TwoBanks {
 protected:
  static void use(Client user, const sql::Source& source) {
    const sql::Database database{user, source};
    user.atomically([&](Transaction& tx) { database.execute(tx, "SELECT 1"); },
                    {.retries = 3, .retry_delay = 1ms});
  }

  /// Saying so, and not as something to retry.
  static auto is_refused(const std::string& text) {
    return testing::Throws<Error>(AllOf(
        testing::Property(&Error::what, HasSubstr(text)),
        testing::Property(&Error::kind, testing::AnyOf(ErrorKind::invalid, ErrorKind::denied))));
  }

  local::DatabaseServer& databases = left_bank.server();
};

TEST_P(SqlSetup, ADatabaseThatTheServerDoesNotKnowNamesTheRemedy) {
  EXPECT_THAT(
      [&] { use(new_client(), databases.source("stranger", databases.url(left_bank.name()))); },
      is_refused("start it with --postgres stranger=URL"));
}

TEST_P(SqlSetup, ADifferentDatabaseUnderTheSameNameIsRefused) {
  const Bank another{GetParam()};
  EXPECT_THAT(
      [&] { use(new_client(), databases.source(left_bank.name(), databases.url(another.name()))); },
      is_refused("give both the same URL"));
  EXPECT_THAT(
      [&] {
        use(new_client(), databases.source(right_bank.name(), databases.url(another.name())));
      },
      is_refused("give both the same URL"));
  EXPECT_THAT(
      [&] {
        (sql::Database{client, databases.source(left_bank.name(), databases.url(another.name()))});
      },
      is_refused("already has a resource"));
}

TEST_P(SqlSetup, TheServerTakesAnotherDatabaseForANameOnlyIfToldTo) {
  use(new_client(), left_bank.source());
  server.reset();
  const Bank another{GetParam()};
  const sql::Source impostor = databases.source(left_bank.name(), databases.url(another.name()));
  server.emplace(scratch / "data", ServerOptions{.databases = {impostor}});
  EXPECT_THAT([&] { use(server->client(), impostor); },
              is_refused("--replace " + left_bank.name()));
  server.reset();
  server.emplace(scratch / "data",
                 ServerOptions{.databases = {impostor}, .replaced = {left_bank.name()}});
  use(server->client(), impostor);
}

TEST_P(SqlSetup, ASettingThatBreaksTwoPhaseCommitNamesTheRemedy) {
  const std::string setting =
      left_bank.is_postgres() ? "max_prepared_transactions" : "innodb_flush_log_at_trx_commit";
  const local::DatabaseServer unfit{GetParam(), {setting + "=0"}};
  const sql::Source source = unfit.source(left_bank.is_postgres() ? "postgres" : "mysql");
  const Server own{scratch / "own", {.databases = {source}}};
  EXPECT_THAT([&] { use(own.client(), source); }, is_refused(setting + " is 0"));
}

TEST_P(SqlSetup, AServerThatCouldNotFinishTheApplicationsBranchesSaysSo) {
  const std::string role = right_bank.name() + "_keeper";
  use(new_client(), right_bank.source());
  right_bank.query("CREATE ROLE " + role + " LOGIN");
  const Server weak{scratch / "weak",
                    {.databases = {right_bank.server().source(
                         right_bank.name(), right_bank.server().url(right_bank.name(), role))}}};
  EXPECT_THAT([&] { use(weak.client(), right_bank.source()); },
              is_refused("cannot use the schema assent"));
  right_bank.query("GRANT ALL ON ALL TABLES IN SCHEMA assent TO " + role);
  EXPECT_THAT([&] { use(weak.client(), right_bank.source()); },
              is_refused("give the server that role, or a superuser's"));
}

TEST_P(SqlSetup, ANameIsForOneResource) {
  EXPECT_THAT([&] { new_client().host(left_bank.name(), std::make_shared<Gate>()); },
              is_refused("names a database"));
  EXPECT_THAT(
      [&] { new_client().atomically([&](Transaction& tx) { tx.enlist(left_bank.name()); }); },
      is_refused("is a database"));
  const sql::Source main = databases.source("main", databases.url(left_bank.name()));
  EXPECT_THAT([&] { (Server{scratch / "own", {.databases = {main}}}); },
              is_refused("names a store"));
}

TEST_P(SqlSetup, TheServerStartsAndServesWhileADatabaseIsDown) {
  server.reset();
  databases.crash();
  start_server();
  client.atomically([&](Transaction& tx) { right.add(tx, 1); }, briskly);
  EXPECT_THROW(client.atomically([&](Transaction& tx) { transfer(tx, 1); }, once),
               PersistenceException);
  databases.start();
  client.atomically([&](Transaction& tx) { transfer(tx, 1); }, once);
  EXPECT_EQ(right_bank.balance(), 102);
}

TEST_P(SqlSetup, NoErrorHasThePassword) {
  const std::string start = left_bank.is_postgres() ? "postgresql://" : "mariadb://";
  const std::string end = fmt::format("@127.0.0.1:{}/{}", databases.port(), left_bank.name());
  for (const std::string password : {"secret", "secret%zz", "se@secret", "secret/x", "1/secret",
                                     "x?secret", "x#secret", "secret secret"}) {
    for (const std::string& url : {fmt::format("{}nobody:{}{}", start, password, end),
                                   fmt::format("nobody:{}{}", password, end),
                                   fmt::format("{}nobody%3A{}{}", start, password, end),
                                   fmt::format("{}nobody:{}{}?x=y", start, password, end)}) {
      EXPECT_THAT([&] { use(new_client(), databases.source(left_bank.name(), url)); },
                  testing::Throws<Error>(AllOf(
                      testing::Property(&Error::what, Not(HasSubstr("secret"))),
                      testing::Property(&Error::kind,
                                        testing::AnyOf(ErrorKind::invalid, ErrorKind::denied)))))
          << url;
    }
  }
}

TEST_P(SqlSetup, APasswordMayHaveEscapedPunctuation) {
  left_bank.query(left_bank.is_postgres() ? "CREATE ROLE clerk LOGIN PASSWORD 'p@/+ %'"
                                          : "CREATE USER clerk@localhost IDENTIFIED BY 'p@/+ %'; "
                                            "GRANT ALL ON *.* TO clerk@localhost");
  use(new_client(),
      databases.source(left_bank.name(), databases.url(left_bank.name(), "clerk:p%40%2F+%20%25")));
}

INSTANTIATE_TEST_SUITE_P(, SqlSetup, both_kinds, name_of_kind);

}  // namespace
}  // namespace assent
