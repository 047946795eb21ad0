#include <assent/mariadb.h>

#include "link.h"

namespace assent {
namespace mariadb {
namespace {

class Driver final : public sql::Driver {
 public:
  Driver(std::string_view text, Url url) : sql::Driver{text}, parsed_{std::move(url)} {}

  std::unique_ptr<sql::Connection> connect(io::Loop& loop) const override {
    return mariadb::connect(loop, parsed_);
  }
  std::unique_ptr<sql::Inspector> inspect() const override { return mariadb::inspect(parsed_); }

 private:
  Url parsed_;
};

}  // namespace
}  // namespace mariadb

sql::Source MariaDb::source(std::string name, std::string_view url) {
  std::optional<mariadb::Url> parsed = mariadb::Url::parse(url);
  if (!parsed) {
    raise(fail(
        ErrorKind::invalid,
        "the URL of {} is not like mariadb://USER:PASSWORD@HOST:PORT/DATABASE; its options are "
        "user, password, "
        "socket, ssl-ca, ssl-cert and ssl-key; in a password, write punctuation as in %40 for @",
        text::quoted(name)));
  }
  return {std::move(name), std::make_shared<mariadb::Driver>(url, std::move(*parsed))};
}

}  // namespace assent
