#include "database_flags.h"

#include <algorithm>
#include <cstring>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <assent/mariadb.h>
#include <assent/postgres.h>
#include <assent/rpc/messages.h>

namespace assent::cli {
namespace {

/// Where a secret may start, or else the end.
std::size_t start_of_secret(const std::string& text) {
  const std::string lower = absl::AsciiStrToLower(text);
  return std::min({lower.find("://"), lower.find("password"), text.size()});
}

}  // namespace

const std::array<DatabaseFlag, 2> database_flags{{
    {"--postgres", "A PostgreSQL database: postgresql://USER:PASSWORD@HOST:PORT/DATABASE",
     &Postgres::source},
    {"--mariadb", "A MariaDB database: mariadb://USER:PASSWORD@HOST:PORT/DATABASE",
     &MariaDb::source},
}};

void DatabaseFlag::add(std::string_view value, std::vector<sql::Source>& databases) const {
  const std::size_t equals = value.find('=');
  const std::string given{value.substr(0, equals)};
  if (equals == std::string_view::npos || !rpc::check_name(given))
    raise(fail(ErrorKind::invalid,
               "{} takes NAME=URL, where NAME is of letters, digits, '_', '-' and '.'", name));
  if (std::ranges::contains(databases, given, &sql::Source::name))
    raise(fail(ErrorKind::invalid, "two databases are named \"{}\"", given));
  databases.push_back(source(given, text::trimmed(value.substr(equals + 1))));
}

std::string without_urls(const std::string& message) {
  std::vector<std::string> lines = absl::StrSplit(message, '\n');
  for (std::string& line : lines) {
    if (const std::size_t secret = start_of_secret(line); secret < line.size())
      line.replace(secret, std::string::npos, "...");
  }
  return absl::StrJoin(lines, "\n");
}

void hide_urls(std::span<char*> arguments) {
  for (char* const argument : arguments.subspan(1))
    std::fill(argument + start_of_secret(argument), argument + std::strlen(argument), '*');
}

}  // namespace assent::cli
