#include "participant_flag.h"

#include <assent/mariadb.h>
#include <assent/postgres.h>
#include <assent/rpc/messages.h>

#include "options.h"

namespace assent::cli {

std::optional<sql::Source> ParticipantFlag::database() const {
  if (!value_.contains("://")) return std::nullopt;
  const auto [name, url] = name_and_place();
  return url.starts_with("postgres") ? Postgres::source(name, url) : MariaDb::source(name, url);
}

Client ParticipantFlag::connect(const ToolOptions& options) const {
  if (value_.empty()) return options.connect();
  if (database())
    refuse("this command is not for a database; --participant must be NAME=HOST:PORT");
  const auto [name, address] = name_and_place();
  return Client::of_store(name, address, options.client);
}

std::pair<std::string, std::string> ParticipantFlag::name_and_place() const {
  const std::size_t equals = value_.find('=');
  if (equals == std::string::npos || !rpc::check_name(value_.substr(0, equals)))
    refuse("--participant takes NAME=HOST:PORT for a store, or NAME=URL for a database");
  return {value_.substr(0, equals), value_.substr(equals + 1)};
}

}  // namespace assent::cli
