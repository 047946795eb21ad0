#pragma once

#include <libpq-fe.h>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <assent/sql/driver.h>

/// What the application's and the server's connections to PostgreSQL have in common.
namespace assent::postgres {

using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

/// A connection that has been found fit for two-phase commit.
class Link {
 public:
  /// Blocks, and throws `StatementError`.
  explicit Link(const std::string& url);

  PGconn* get() const { return connection_.get(); }
  int socket() const { return PQsocket(get()); }
  sql::Whereabouts whereabouts() const;
  sql::Inspector::Identity identity() const;

  /// The database's own limit on silence inside a transaction, or zero.
  std::chrono::milliseconds patience() const;

  /// Blocks, and throws `StatementError`. `text` may be several statements.
  sql::Rows query(const std::string& text) const;

 private:
  void check_settings() const;

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
  sql::Rows facts_;
};

/// Of an error or a notice. Empty if it has none such.
std::string_view field(const PGresult* answer, char code);

/// Nothing for a success. With no answer, or one that libpq made up, the connection is lost.
std::optional<sql::StatementError> error_of(const PGresult* answer, const PGconn* connection);

sql::Rows rows_of(PGresult* answer);

/// Some writes are not the database's own, such as those to foreign tables, and show only in this.
bool tells_of_a_write(PGresult* answer);

/// A branch's global identifier is this, and then the number of the connection that prepared it.
/// Its receipt is the transaction's number in the database, by which its end can be looked up
/// afterwards.
std::string gid_prefix(const TxId& tx);
std::optional<TxId> parse_gid(std::string_view gid);

std::unique_ptr<sql::Connection> connect(io::Loop& loop, Link link);
std::unique_ptr<sql::Inspector> inspect(Link link);

}  // namespace assent::postgres
