#include "gates.h"

#include <ranges>

#include <fmt/ranges.h>

namespace assent::postgres {
namespace {

constexpr std::int32_t gate_count = 16;

constexpr std::string_view make_seats = R"(
  CREATE TABLE IF NOT EXISTS assent.seats (gate int PRIMARY KEY, log text NOT NULL DEFAULT '', taken timestamptz);
  COMMENT ON TABLE assent.seats IS 'Which coordinator has which gate';
  INSERT INTO assent.seats SELECT generate_series(0, {} - 1) ON CONFLICT DO NOTHING;)";

/// A gate is in use while its coordinator is connected, or has a branch inside.
constexpr std::string_view take_seat = R"(
  LOCK assent.seats IN EXCLUSIVE MODE;
  UPDATE assent.seats SET log = '{0}', taken = now() WHERE gate = (
    SELECT gate FROM assent.seats WHERE log = '{0}' OR NOT EXISTS (
      SELECT FROM pg_locks JOIN pg_database ON database = oid AND datname = current_database()
      WHERE (classid = 'assent.seats'::regclass AND objid = gate::oid)
         OR (relation = ('assent.gate_' || gate)::regclass AND mode = 'RowExclusiveLock'))
    ORDER BY log <> '{0}', taken NULLS FIRST, gate LIMIT 1)
  RETURNING gate, pg_advisory_lock_shared('assent.seats'::regclass::oid::int, gate))";

std::string gates_between(std::int32_t first, std::int32_t stop) {
  const auto name = [](std::int32_t gate) { return fmt::format("assent.gate_{}", gate); };
  return fmt::to_string(
      fmt::join(std::views::iota(first, stop) | std::views::transform(name), ", "));
}

}  // namespace

std::string make_gates() {
  std::string statements = fmt::format(make_seats, gate_count);
  for (std::int32_t gate = 0; gate < gate_count; ++gate)
    statements += fmt::format(
        "CREATE TABLE IF NOT EXISTS assent.gate_{} () WITH (autovacuum_enabled = false);", gate);
  return statements + fmt::format("GRANT UPDATE ON {} TO PUBLIC;", gates_between(0, gate_count));
}

std::int32_t take_gate(sql::Inspector& database, LogId log) {
  const sql::Rows taken = database.query(fmt::format(take_seat, to_string(log)));
  if (taken.empty())
    sql::refuse(fail(ErrorKind::overloaded, "{} other coordinators are using it, which is the most",
                     gate_count));
  return taken.get<std::int32_t>(0, 0);
}

std::string enter_gate(std::int32_t gate) {
  return fmt::format("LOCK assent.gate_{} IN ROW EXCLUSIVE MODE", gate);
}

std::vector<std::string> shut_other_gates(const sql::Connection::Opening& opening) {
  std::vector<std::string> statements;
  const auto shut = [&](std::int32_t first, std::int32_t stop) {
    if (first < stop)
      statements.push_back(fmt::format("LOCK {} IN SHARE MODE", gates_between(first, stop)));
  };
  shut(0, opening.gate);
  if (!opening.is_read_only) statements.push_back(enter_gate(opening.gate));
  shut(opening.gate + 1, gate_count);
  return statements;
}

}  // namespace assent::postgres
