#pragma once

#include <string>
#include <string_view>

#include <assent/sql/database.h>

struct st_mysql;

namespace assent {

/// A MariaDB database. `native` lends Connector/C's `MYSQL*`.
class MariaDb : public sql::DatabaseOf<st_mysql> {
 public:
  /// `url` is like mariadb://USER:PASSWORD@HOST:PORT/DATABASE.
  MariaDb(Client& client, std::string name, std::string_view url, const sql::Options& options = {})
      : DatabaseOf{client, source(std::move(name), url), options} {}

  /// For `ServerOptions::databases`.
  static sql::Source source(std::string name, std::string_view url);
};

}  // namespace assent
