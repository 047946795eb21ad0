#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include <assent/local/database_server.h>
#include <assent/server.h>
#include <assent/sql/database.h>
#include <assent/store.h>

#include "support/matchers.h"

namespace assent {

using Kind = local::DatabaseServer::Kind;

/// A new database, on a server that outlives the test, in which alice and bob each have 100.
class Bank {
 public:
  /// Banks of one kind with different numbers are on different servers.
  explicit Bank(Kind kind, int server_number = 0);

  const std::string& name() const { return name_; }
  local::DatabaseServer& server() const { return server_; }
  sql::Source source() const { return server_.source(name_); }
  bool is_postgres() const { return server_.kind() == Kind::postgres; }

  /// With each ? as this database would have it.
  std::string dialect(std::string_view statement) const;

  /// These go around Assent.
  sql::Rows query(const std::string& text) const { return server_.connect(name_)->query(text); }
  int balance(const std::string& who = "alice") const;
  std::size_t prepared() const { return server_.connect(name_)->prepared().size(); }
  int marks() const;
  int lock_waits() const;
  bool is_unlocked() const;
  void kill_connection(std::int64_t number) const;

  /// What an operator might do to the one branch that is prepared: "COMMIT" or "ROLLBACK".
  void finish_by_hand(const std::string& verb) const;

 private:
  local::DatabaseServer& server_;
  std::string name_;
};

/// A client's handle to a bank.
class Teller : public sql::Database {
 public:
  Teller(Client& client, const Bank& bank, const sql::Options& options = {})
      : Teller{client, bank, bank.source(), options} {}
  Teller(Client& client, const Bank& bank, const sql::Source& source,
         const sql::Options& options = {})
      : Database{client, source, options}, bank_{&bank} {}

  template <class Tx>
  auto add(Tx& tx, int amount, const std::string& who = "alice") const {
    return execute(tx, bank_->dialect("UPDATE accounts SET balance = balance + ? WHERE name = ?"),
                   amount, who);
  }

  int read(Transaction& tx, const std::string& who = "alice") const {
    return execute(tx, bank_->dialect("SELECT balance FROM accounts WHERE name = ?"), who)
        .one<int>();
  }

  std::int64_t connection(Transaction& tx) const {
    return execute(tx, bank_->is_postgres() ? "SELECT pg_backend_pid()" : "SELECT CONNECTION_ID()")
        .one<std::int64_t>();
  }

 private:
  const Bank* bank_;
};

/// A participant whose vote waits for the test.
class Gate final : public Resource {
 public:
  void open(Vote vote = Vote::yes) { vote_.set_value(vote); }

  Vote prepare(TxId /*tx*/) override {
    return opened_.wait_for(60s) == std::future_status::ready ? opened_.get() : Vote::no;
  }
  void commit(TxId /*tx*/) override {}
  void abort(TxId /*tx*/) override {}
  std::vector<TxId> recover() override { return {}; }

 private:
  std::promise<Vote> vote_;
  std::shared_future<Vote> opened_ = vote_.get_future();
};

/// A coordinator with two banks: `left` of the kind under test, and `right` on another PostgreSQL.
class TwoBanks : public testing::TestWithParam<Kind> {
 protected:
  static constexpr ScopeOptions once{.timeout = 30s, .retries = 0};
  static constexpr ScopeOptions briskly{.timeout = 30s, .retries = 200, .retry_delay = 20ms};

  /// Every test ends with nothing prepared and nothing locked.
  void TearDown() override;

  void start_server();
  Client new_client() const { return Client{port.address(), {scratch / "token"}}; }
  void transfer(Transaction& tx, int amount) const;

  Bank left_bank{GetParam()};
  Bank right_bank{Kind::postgres, 1};
  local::Scratch scratch;
  local::Port port;
  std::optional<Server> server;
  Client client = (start_server(), new_client());
  Teller left{client, left_bank};
  Teller right{client, right_bank};
};

inline const auto both_kinds = testing::Values(Kind::postgres, Kind::mariadb);
std::string name_of_kind(const testing::TestParamInfo<Kind>& info);

template <class Function>
auto meanwhile(Function function) {
  return std::async(std::launch::async, std::move(function));
}

}  // namespace assent
