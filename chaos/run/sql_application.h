#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <assent/local/database_server.h>
#include <assent/options.h>

namespace assent::chaos {

struct Place {
  const char* name;
  local::DatabaseServer::Kind kind;
};

inline constexpr std::array<Place, 3> places{{{"checking", local::DatabaseServer::Kind::postgres},
                                              {"savings", local::DatabaseServer::Kind::postgres},
                                              {"cards", local::DatabaseServer::Kind::mariadb}}};
inline constexpr unsigned sql_accounts = 200;

struct ApplicationOptions {
  std::string coordinator;
  ClientOptions client;
  /// One for each place.
  std::vector<std::string> urls;
  std::uint64_t seed = 0;
};

/// The body of a process that moves money among the places, leaving an entry in each that it
/// touches, and audits them, until its input ends. It may be killed at any time, so it tells all as
/// it goes:
///
///     began SCOPE TX PLACE...    before a run of a scope does any work
///     committed SCOPE MICROSECONDS
///     aborted SCOPE
///     unknown SCOPE
///     audited SCOPE TOTAL
///     refused SCOPE MESSAGE
void run_sql_application(const ApplicationOptions& options);

}  // namespace assent::chaos
