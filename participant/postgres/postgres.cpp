#include <assent/postgres.h>

#include "link.h"

namespace assent {
namespace postgres {
namespace {

class Driver final : public sql::Driver {
 public:
  explicit Driver(std::string_view url) : sql::Driver{url} {}

  std::unique_ptr<sql::Connection> connect(io::Loop& loop) const override {
    return postgres::connect(loop, Link{url()});
  }
  std::unique_ptr<sql::Inspector> inspect() const override {
    return postgres::inspect(Link{url()});
  }
};

/// libpq's messages quote what they could not read. They also name the host, port and database,
/// which is where the pieces of a password end up if its '@' or '/' is not escaped.
bool is_well_formed(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options{
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree};
  if (!options || url.empty()) return false;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val == nullptr ? "" : option->val;
    if ((key == "host" || key == "dbname") && value.contains('@')) return false;
    if (key == "user" && value.contains(':')) return false;
    if (key == "port" && value.find_first_not_of("0123456789,") != std::string_view::npos)
      return false;
  }
  return true;
}

}  // namespace
}  // namespace postgres

sql::Source Postgres::source(std::string name, std::string_view url) {
  if (!postgres::is_well_formed(std::string{url})) {
    raise(fail(
        ErrorKind::invalid,
        "the URL of {} is not like postgresql://USER:PASSWORD@HOST:PORT/DATABASE; in a password, "
        "write @ as %40, / as %2F and % as %25",
        text::quoted(name)));
  }
  return {std::move(name), std::make_shared<postgres::Driver>(url)};
}

}  // namespace assent
