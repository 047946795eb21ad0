#pragma once

#include <memory>
#include <string>

namespace assent::sql {

class Driver;

/// A database, and what transactions call it. `Postgres::source` and `MariaDb::source` make one.
struct Source {
  std::string name;
  std::shared_ptr<const Driver> driver;
};

}  // namespace assent::sql
