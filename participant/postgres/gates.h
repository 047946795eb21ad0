#pragma once

#include <string>
#include <vector>

#include <assent/sql/driver.h>

/// A gate is an empty table, because only a table can be locked before the snapshot is taken.
/// ROW EXCLUSIVE goes inside it, and SHARE shuts it.
namespace assent::postgres {

/// Statements that make them all, and the table of who has which.
std::string make_gates();

/// Gives a coordinator the gate that it had, or else the one that has been out of use the longest.
/// No other can take it while the connection lasts.
std::int32_t take_gate(sql::Inspector& database, LogId log);

std::string enter_gate(std::int32_t gate);

/// What follows BEGIN at a strong level. All take the gates in one order.
std::vector<std::string> shut_other_gates(const sql::Connection::Opening& opening);

}  // namespace assent::postgres
