#pragma once

#include <string>
#include <string_view>

#include <assent/sql/database.h>

struct pg_conn;

namespace assent {

/// A PostgreSQL database. `native` lends libpq's `PGconn*`.
class Postgres : public sql::DatabaseOf<pg_conn> {
 public:
  /// `url` is anything that libpq takes, such as postgresql://USER:PASSWORD@HOST:PORT/DATABASE.
  Postgres(Client& client, std::string name, std::string_view url, const sql::Options& options = {})
      : DatabaseOf{client, source(std::move(name), url), options} {}

  /// For `ServerOptions::databases`.
  static sql::Source source(std::string name, std::string_view url);
};

}  // namespace assent
