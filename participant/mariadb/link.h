#pragma once

#include <memory>
#include <mysql.h>
#include <string>

#include <assent/sql/driver.h>

#include "url.h"

/// What the application's and the server's connections to MariaDB have in common.
namespace assent::mariadb {

/// A connection that has been found fit for two-phase commit. Its calls block, and throw
/// `StatementError`.
class Link {
 public:
  explicit Link(const Url& url);

  MYSQL* get() const { return connection_.get(); }
  int socket() const { return mysql_get_socket(get()); }
  sql::Whereabouts whereabouts() const;
  std::string hazard() const;
  std::string database() const { return facts_.get<std::string>(0, "name"); }

  /// With its database, in case a statement has changed to another.
  std::string marks_table() const;

  /// `text` may be several statements, which stop at the first that fails. The rows are the last.
  sql::Rows query(const std::string& text) const;

  /// A branch's XID is its transaction, and then its database and receipt. The receipt is a random
  /// number for the connection, which holds a user lock of that name for as long as it has a
  /// branch.
  std::string xid_of(const sql::BranchName& branch) const;
  std::optional<sql::BranchName> parse_xid(int format, std::string_view gtrid,
                                           std::string_view bqual) const;
  static std::string lock_of(BranchId receipt);

  /// Before its prepared statements, which then need not tell the database.
  void close() { connection_.reset(); }

 private:
  void check_settings() const;

  std::unique_ptr<MYSQL, decltype(&mysql_close)> connection_;
  sql::Rows facts_;
};

/// Keeps MariaDB's number for the error, which tells more than its SQLSTATE.
class Refusal : public sql::StatementError {
 public:
  Refusal(unsigned number, const char* sqlstate, const char* message);
  explicit Refusal(MYSQL* connection)
      : Refusal{mysql_errno(connection), mysql_sqlstate(connection), mysql_error(connection)} {}

  unsigned number() const { return number_; }

 private:
  unsigned number_;
};

std::unique_ptr<sql::Connection> connect(io::Loop& loop, const Url& url);
std::unique_ptr<sql::Inspector> inspect(const Url& url);

/// Positive, and from the system's entropy.
std::int64_t random_number();

}  // namespace assent::mariadb
