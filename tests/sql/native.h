#pragma once

#include <libpq-fe.h>
#include <mysql.h>

#include <assent/mariadb.h>
#include <assent/postgres.h>

#include "databases.h"

namespace assent {

/// Two banks, for tests that borrow the left one's own connection.
class NativeBanks : public TwoBanks {
 protected:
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
};

}  // namespace assent
