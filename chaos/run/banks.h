#pragma once

#include <deque>
#include <string>

#include <assent/local/proxy.h>

#include "sql_application.h"

namespace assent::chaos {

/// A database server for one of the places, with its accounts.
struct Bank {
  explicit Bank(const Place& place) : name{place.name}, server{place.kind} {
    server.create(name);
    std::string rows = "(0, 0)";
    for (unsigned id = 1; id < sql_accounts; ++id) rows += fmt::format(", ({}, 0)", id);
    query(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint); CREATE TABLE entries (tx "
        "varchar(70), amount bigint);"
        "INSERT INTO accounts VALUES " +
        rows);
  }

  sql::Rows query(const std::string& text) const { return server.connect(name)->query(text); }

  std::string name;
  local::DatabaseServer server;
  /// For the applications.
  local::Proxy proxy{server.port()};
};

using Banks = std::deque<Bank>;

}  // namespace assent::chaos
