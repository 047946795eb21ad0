#pragma once

#include <memory>
#include <span>
#include <string>

#include "link.h"

namespace assent::mariadb {

/// A user's statement, in the protocol that takes only one, and keeps parameters apart from it. Its
/// calls block, and throw `StatementError`.
class Prepared {
 public:
  explicit Prepared(MYSQL* connection);

  /// Returns how many parameters it has.
  std::size_t prepare(const std::string& text);
  sql::Rows run(std::span<const sql::Value> parameters);

  /// In one round trip, so nothing checks how many parameters there should be.
  sql::Rows prepare_and_run(const std::string& text, std::span<const sql::Value> parameters);

 private:
  MYSQL_STMT* get() const { return statement_.get(); }
  void bind(std::span<const sql::Value> parameters);
  void check(int status) const;
  sql::Rows take_results();
  sql::Rows take_rows();

  std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> statement_;
};

}  // namespace assent::mariadb
