#include "databases.h"

#include <map>

namespace assent {
namespace {

local::DatabaseServer& shared_server(Kind kind, int number) {
  static std::map<std::pair<Kind, int>, local::DatabaseServer> servers;
  return servers.try_emplace({kind, number}, kind).first->second;
}

std::string new_name() {
  static int count = 0;
  return fmt::format("bank{}", ++count);
}

}  // namespace

Bank::Bank(Kind kind, int server_number)
    : server_{shared_server(kind, server_number)}, name_{new_name()} {
  server_.create(name_);
  query(
      "CREATE TABLE accounts (name varchar(20) PRIMARY KEY, balance int NOT NULL CHECK (balance >= "
      "0));"
      "INSERT INTO accounts VALUES ('alice', 100), ('bob', 100)");
}

std::string Bank::dialect(std::string_view statement) const {
  std::string text;
  int count = 0;
  for (const char next : statement)
    text += next == '?' && is_postgres() ? fmt::format("${}", ++count) : std::string{next};
  return text;
}

int Bank::balance(const std::string& who) const {
  return query(fmt::format("SELECT balance FROM accounts WHERE name = '{}'", who)).one<int>();
}

int Bank::marks() const {
  return query(fmt::format("SELECT count(*) FROM assent{}marks WHERE has_committed",
                           is_postgres() ? '.' : '_'))
      .one<int>();
}

int Bank::lock_waits() const {
  return query(is_postgres() ? "SELECT count(*) FROM pg_locks WHERE NOT granted"
                             : "SELECT VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS WHERE "
                               "VARIABLE_NAME = 'INNODB_ROW_LOCK_CURRENT_WAITS'")
      .one<int>();
}

bool Bank::is_unlocked() const {
  return static_cast<bool>(
      sql::caught([&] { return query("SELECT * FROM accounts FOR UPDATE NOWAIT"); }));
}

void Bank::kill_connection(std::int64_t number) const {
  if (is_postgres()) {
    query(fmt::format("SELECT pg_terminate_backend({}, 10000)", number));
    return;
  }
  query(fmt::format("KILL {}", number));
  EXPECT_TRUE(eventually([&] {
    return query(fmt::format("SELECT 1 FROM information_schema.PROCESSLIST WHERE id = {}", number))
        .empty();
  }));
}

void Bank::finish_by_hand(const std::string& verb) const {
  if (is_postgres()) {
    query(fmt::format("{} PREPARED '{}'", verb,
                      query("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
                          .one<std::string>()));
    return;
  }
  // Or the command could fall into the gap in which MariaDB loses the branch.
  EXPECT_TRUE(eventually([&] {
    return query("SHOW ENGINE INNODB STATUS").get<std::string>(0, 2).find("recovered trx") !=
           std::string::npos;
  }));
  query(fmt::format("XA {} {}", verb,
                    query("XA RECOVER FORMAT = 'SQL'").get<std::string>(0, "data")));
}

void TwoBanks::TearDown() {
  for (const Bank* bank : {&left_bank, &right_bank}) {
    EXPECT_TRUE(eventually([&] { return bank->prepared() == 0; })) << bank->name();
    EXPECT_TRUE(eventually([&] { return bank->is_unlocked(); })) << bank->name();
  }
}

void TwoBanks::start_server() {
  server.emplace(scratch / "data",
                 ServerOptions{.databases = {left_bank.source(), right_bank.source()},
                               .listen = port.address(),
                               .token_file = scratch / "token",
                               .vote_timeout = 60s});
}

void TwoBanks::transfer(Transaction& tx, int amount) const {
  left.add(tx, -amount);
  right.add(tx, amount);
}

std::string name_of_kind(const testing::TestParamInfo<Kind>& info) {
  return info.param == Kind::postgres ? "Postgres" : "MariaDb";
}

}  // namespace assent
