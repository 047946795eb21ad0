#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include <assent/local/database_server.h>

namespace assent::bench {

/// Two database servers, each with a table of accounts that all have nothing. Every side of a
/// comparison has a pair of its own, with the same settings.
class Banks {
 public:
  using Kind = local::DatabaseServer::Kind;
  static constexpr std::size_t sides = 2;

  Banks(Kind kind, int rows, const std::string& setting = "") {
    const bool is_postgres = kind == Kind::postgres;
    std::vector<std::string> settings{is_postgres ? "shared_buffers=512MB"
                                                  : "innodb_buffer_pool_size=512M"};
    if (!setting.empty()) settings.push_back(setting);
    for (std::size_t side = 0; side < sides; ++side) {
      servers_.emplace_back(kind, settings).create(name(side));
      const auto session = servers_.back().connect(name(side));
      session->query(fmt::format("CREATE TABLE accounts (id int PRIMARY KEY, balance bigint) {}",
                                 is_postgres ? "WITH (fillfactor = 90)" : ""));
      session->query(fmt::format(
          fmt::runtime(is_postgres ? "INSERT INTO accounts SELECT generate_series(0, {}), 0"
                                   : "INSERT INTO accounts SELECT seq, 0 FROM seq_0_to_{}"),
          rows - 1));
      if (!is_postgres) continue;
      session->query("VACUUM ANALYZE");
      session->query("CHECKPOINT");
    }
  }

  static std::string name(std::size_t side) { return side == 0 ? "east" : "west"; }
  std::uint16_t port(std::size_t side) const { return servers_[side].port(); }
  std::string url(std::size_t side) const { return servers_[side].url(name(side)); }
  sql::Source source(std::size_t side) const { return servers_[side].source(name(side)); }
  std::vector<std::string> flag(std::size_t side) const { return servers_[side].flag(name(side)); }

  std::int64_t total(std::size_t side) const {
    return servers_[side]
        .connect(name(side))
        ->query("SELECT sum(balance) FROM accounts")
        .one<std::int64_t>();
  }

 private:
  std::deque<local::DatabaseServer> servers_;
};

}  // namespace assent::bench
