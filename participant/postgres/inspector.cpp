#include <map>

#include "gates.h"
#include "link.h"

namespace assent::postgres {
namespace {

constexpr const char* session_settings = R"(
  SET lock_timeout = '500ms'; SET statement_timeout = '10s'; SET jit = off; SET search_path = pg_catalog;
  SET default_transaction_isolation = 'read committed'; SET default_transaction_read_only = off;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')";

/// Another server may be doing the same.
const std::string take_turns = "SELECT pg_advisory_xact_lock(hashtext('assent.marks'));";

constexpr const char* make_tables = R"(
  CREATE UNLOGGED TABLE IF NOT EXISTS assent.notices (
    sender text PRIMARY KEY, body text NOT NULL, made timestamptz NOT NULL DEFAULT now());
  COMMENT ON TABLE assent.notices IS 'What coordinators tell each other of their waits';
  CREATE TABLE IF NOT EXISTS assent.marks (
    tx text COLLATE "C", receipt bigint, has_committed boolean NOT NULL,
    made timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (tx, receipt));
  COMMENT ON TABLE assent.marks IS 'The latest commits that Assent made in one phase';
  GRANT USAGE ON SCHEMA assent TO PUBLIC;
  GRANT INSERT ON assent.marks TO PUBLIC)";

/// A prepared transaction blocks as process 0, so it is found by the lock that it holds. One who
/// waits for a row waits for a transaction, and names the table only in a lock that it already has.
constexpr const char* waits_query = R"(
  WITH locks AS MATERIALIZED (
    SELECT pid, granted, locktype, relation, transactionid, virtualtransaction,
           ROW(locktype, database, relation, page, tuple, transactionid, classid, objid, objsubid)::text AS target
    FROM pg_locks),
  waiting AS (
    SELECT pid, target, pg_blocking_pids(pid) AS blockers,
           coalesce(coalesce(relation, (SELECT min(relation) FROM locks own
                                        WHERE own.pid = locks.pid AND own.locktype = 'tuple'))::regclass::text,
                    CASE locktype WHEN 'transactionid' THEN 'a row' ELSE locktype END) AS place
    FROM locks WHERE NOT granted)
  SELECT pid, blocker, NULL AS gid, place FROM waiting, unnest(blockers) blocker WHERE blocker <> 0
  UNION
  SELECT waiting.pid, 0, gid, place FROM waiting
    JOIN locks held ON held.pid IS NULL AND held.target = waiting.target
    JOIN locks own ON own.pid IS NULL AND own.virtualtransaction = held.virtualtransaction
    JOIN pg_prepared_xacts ON transaction = own.transactionid
  WHERE 0 = ANY (blockers))";

class Inspector final : public sql::Inspector {
 public:
  explicit Inspector(Link link)
      : sql::Inspector{link.socket(), link.whereabouts()}, link_{std::move(link)} {
    link_.query(session_settings);
  }

  Identity set_up(LogId log) override {
    const sql::Rows found = query(
        "SELECT to_regnamespace('assent') IS NOT NULL, EXISTS (SELECT FROM pg_tables WHERE "
        "schemaname = 'assent' AND tablename = 'marks')");
    try {
      if (!found.get<bool>(0, 0)) query(take_turns + "CREATE SCHEMA IF NOT EXISTS assent");
      if (!found.get<bool>(0, 1)) query(take_turns + make_gates() + make_tables);
      query("DELETE FROM assent.marks WHERE tx = ''; DELETE FROM assent.notices WHERE sender = ''");
      Identity identity = link_.identity();
      identity.gate = take_gate(*this, log);
      return identity;
    } catch (const sql::StatementError& error) {
      if (error.sqlstate() != "42501") throw;
      sql::refuse(fail(ErrorKind::invalid,
                       "the server's role cannot use the schema assent: {}; grant it all of its "
                       "tables, or if there is none, run CREATE SCHEMA assent AUTHORIZATION {}",
                       error.what(), text::quoted(whereabouts().role)));
    }
  }

  std::vector<sql::BranchName> prepared() override {
    std::vector<sql::BranchName> branches;
    for (const auto& [branch, gid] : list_prepared()) branches.push_back(branch);
    return branches;
  }

  Outcome finish(const sql::BranchName& branch, Outcome wanted) override {
    const auto listed = list_prepared();
    if (!listed.contains(branch)) return how_it_ended(branch.receipt).value_or(wanted);
    try {
      finish_as_owner(listed.at(branch), wanted == Outcome::committed ? "COMMIT" : "ROLLBACK");
      return wanted;
    } catch (const sql::StatementError& error) {
      // Another is finishing it now, or just has.
      if (error.sqlstate() == "55000" || error.sqlstate() == "42704") return Outcome::pending;
      throw;
    }
  }

  void mark(const sql::BranchName& branch) override {
    query(
        fmt::format("INSERT INTO assent.marks (tx, receipt, has_committed) VALUES ('{}', {}, true) "
                    "ON CONFLICT DO NOTHING",
                    branch.tx, std::to_underlying(branch.receipt)));
  }

  std::optional<std::vector<Wait>> waits() override {
    std::vector<Wait> waits;
    const sql::Rows rows = query(waits_query);
    for (auto& [waiter, blocker, gid, table] :
         rows.as<std::int64_t, std::int64_t, sql::Rows::Cell, std::string>()) {
      if (!gid) {
        waits.push_back({waiter, blocker, std::move(table)});
      } else if (const auto tx = parse_gid(*gid)) {
        waits.push_back({waiter, *tx, std::move(table)});
      }
    }
    return waits;
  }

  sql::Rows query(const std::string& text) override { return link_.query(text); }
  Duration wait_interval() const override { return std::chrono::milliseconds{40}; }

 private:
  /// The view has only the low half of each number, which is within 2^31 of the latest.
  std::map<sql::BranchName, std::string> list_prepared() {
    const sql::Rows rows = query(
        "SELECT gid, transaction, pg_snapshot_xmax(pg_current_snapshot()) FROM pg_prepared_xacts "
        "WHERE database = current_database()");
    std::map<sql::BranchName, std::string> branches;
    for (auto& [gid, low_half, latest] : rows.as<std::string, std::int64_t, std::int64_t>()) {
      const BranchId number{latest + static_cast<std::int32_t>(low_half - latest)};
      if (const auto tx = parse_gid(gid)) branches[{*tx, number}] = std::move(gid);
    }
    return branches;
  }

  /// A branch belongs to the role that it had last, which its SQL may have changed.
  void finish_as_owner(const std::string& gid, std::string_view verb) {
    const std::string command = fmt::format("{} PREPARED '{}'", verb, gid);
    try {
      query(command);
    } catch (const sql::StatementError& error) {
      if (error.sqlstate() != "42501") throw;
      query(fmt::format(
          "SELECT set_config('role', owner, false) FROM pg_prepared_xacts WHERE gid = '{}'", gid));
      const Answer answer{PQexec(link_.get(), command.c_str()), PQclear};
      query("RESET ROLE");
      if (auto again = error_of(answer.get(), link_.get())) throw std::move(*again);
    }
  }

  /// The number of a transaction that was prepared is durable, and so is never given to another.
  std::optional<Outcome> how_it_ended(BranchId number) {
    try {
      const auto status =
          query(fmt::format("SELECT pg_xact_status('{}')", std::to_underlying(number)))
              .one<sql::Rows::Cell>();
      if (!status) return std::nullopt;  // Too long ago to tell.
      if (*status == "in progress") return Outcome::pending;
      return *status == "committed" ? Outcome::committed : Outcome::aborted;
    } catch (const sql::StatementError& error) {
      // The number is in the future: the database has been restored to a time before the branch.
      if (error.sqlstate() == "22023") return Outcome::aborted;
      throw;
    }
  }

  std::string table(std::string_view name) const override { return fmt::format("assent.{}", name); }
  std::string on_duplicate(std::string_view key) const override {
    return fmt::format("ON CONFLICT ({}) DO UPDATE SET", key);
  }
  std::string erasing(const std::string& keys) const override {
    return fmt::format("DELETE FROM assent.marks WHERE (tx, receipt) IN (VALUES {})", keys);
  }

  Link link_;
};

}  // namespace

std::unique_ptr<sql::Inspector> inspect(Link link) {
  return std::make_unique<Inspector>(std::move(link));
}

}  // namespace assent::postgres
