#include <algorithm>
#include <map>
#include <mysqld_error.h>

#include "link.h"

namespace assent::mariadb {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A connection that is closing gives up its XID a moment before InnoDB lets go of the branch. XA
/// COMMIT from elsewhere in that moment answers OK, commits nothing, and hides the branch until
/// MariaDB restarts. So the connection must have been gone for this long.
constexpr auto closing_time = 400ms;

constexpr const char* session_settings = R"(
  SET autocommit = 1, innodb_lock_wait_timeout = 1, lock_wait_timeout = 1, max_statement_time = 10;
  SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED)";

constexpr const char* make_tables = R"(
  CREATE TABLE IF NOT EXISTS assent_notices (
    sender VARCHAR(300) CHARACTER SET ascii COLLATE ascii_bin PRIMARY KEY, body LONGTEXT CHARACTER SET ascii NOT NULL,
    made TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6))
  ENGINE = InnoDB COMMENT 'What coordinators tell each other of their waits';
  CREATE TABLE IF NOT EXISTS assent_marks (
    tx VARCHAR(70) CHARACTER SET ascii COLLATE ascii_bin, receipt BIGINT, has_committed BOOLEAN NOT NULL,
    made TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6), PRIMARY KEY (tx, receipt))
  ENGINE = InnoDB COMMENT 'The latest commits that Assent made')";

/// InnoDB's tables of locks are a copy, which is renewed only after 100ms with no reader. The first
/// row shows that it was: this very query is in it. Transactions that have only read all have the
/// id 0, so each of those that has locks is taken for a blocker when one is.
constexpr std::string_view waits_query = R"(
  START TRANSACTION WITH CONSISTENT SNAPSHOT;
  SELECT /* {0} */ 0, 0, '' FROM information_schema.INNODB_TRX
  WHERE trx_mysql_thread_id = CONNECTION_ID() AND trx_query LIKE '%/* {0} */%'
  UNION
  SELECT waiter.trx_mysql_thread_id, blocker.trx_mysql_thread_id, lock_table
  FROM information_schema.INNODB_LOCK_WAITS
    JOIN information_schema.INNODB_TRX waiter ON waiter.trx_requested_lock_id = requested_lock_id
    JOIN information_schema.INNODB_TRX blocker ON blocker.trx_id = blocking_trx_id AND blocker.trx_lock_structs > 0
    JOIN information_schema.INNODB_LOCKS ON lock_id = requested_lock_id
  WHERE waiter.trx_mysql_thread_id <> blocker.trx_mysql_thread_id;
  COMMIT)";

class Inspector final : public sql::Inspector {
 public:
  explicit Inspector(Link link)
      : sql::Inspector{link.socket(), link.whereabouts()}, link_{std::move(link)} {
    link_.query(session_settings);
  }

  Identity set_up(LogId log) override {
    if (query("SHOW TABLES LIKE 'assent\\_marks'").empty()) query(make_tables);
    make_gate(log);
    // The oldest, in case two servers have each made one.
    const std::string ask =
        "SELECT receipt FROM assent_marks WHERE tx = 'identity' ORDER BY made, receipt LIMIT 1";
    if (query(ask).empty())
      query(fmt::format(
          "INSERT INTO assent_marks (tx, receipt, has_committed) VALUES ('identity', {}, false)",
          random_number()));
    return {.number = query(ask).one<std::int64_t>(),
            .name = link_.database(),
            .hazard = link_.hazard()};
  }

  std::vector<sql::BranchName> prepared() override {
    std::vector<sql::BranchName> branches;
    for (const auto& [format, split, rest, data] :
         query("XA RECOVER").as<int, std::size_t, std::size_t, std::string>()) {
      if (const auto branch =
              link_.parse_xid(format, data.substr(0, split), data.substr(split, rest)))
        branches.push_back(*branch);
    }
    return branches;
  }

  /// Only the mark is believed, and not what XA COMMIT answers.
  Outcome finish(const sql::BranchName& branch, Outcome wanted) override {
    if (std::ranges::contains(prepared(), branch)) {
      if (!is_detached(branch)) return Outcome::pending;
      try {
        query((wanted == Outcome::committed ? "XA COMMIT " : "XA ROLLBACK ") +
              link_.xid_of(branch));
      } catch (const Refusal& refusal) {
        if (refusal.number() == ER_XAER_NOTA) return Outcome::pending;
        if (refusal.number() != ER_XA_RBROLLBACK) throw;
      }
    }
    gone_since_.erase(branch);

    const std::string ask =
        fmt::format("SELECT 1 FROM assent_marks WHERE tx = '{}' AND receipt = {}", branch.tx,
                    std::to_underlying(branch.receipt));
    if (query("SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; " + ask).empty())
      return Outcome::aborted;
    if (!query(ask).empty()) return Outcome::committed;
    sql::refuse(
        fail(ErrorKind::aborted,
             "MariaDB holds the branch but does not list it; if this lasts, restart MariaDB"));
  }

  std::optional<std::vector<Wait>> waits() override {
    std::vector<Wait> waits;
    bool is_fresh = false;
    for (auto& [waiter, blocker, table] :
         query(fmt::format(waits_query, ++looks_)).as<std::int64_t, std::int64_t, std::string>()) {
      if (waiter == 0) is_fresh = true;
      if (waiter != 0 && blocker != 0) waits.push_back({waiter, blocker, std::move(table)});
    }
    return is_fresh ? std::optional{std::move(waits)} : std::nullopt;
  }

  sql::Rows query(const std::string& text) override { return link_.query(text); }
  Duration wait_interval() const override { return 110ms; }

 private:
  /// A coordinator's gate is its stretch of the table of marks, between two rows that stay.
  void make_gate(LogId log) {
    const std::string digits = to_string(log);
    if (!query(fmt::format("SELECT 1 FROM assent_marks WHERE tx = '{}'", digits)).empty()) return;
    query(
        fmt::format("INSERT IGNORE INTO assent_marks (tx, receipt, has_committed) VALUES ('{0}', "
                    "1, false), ('{0}.', 1, false)",
                    digits));
  }

  /// While the connection that prepared a branch lives, no other can finish it. So it is killed.
  bool is_detached(const sql::BranchName& branch) {
    const auto holder = query("SELECT IS_USED_LOCK(" + Link::lock_of(branch.receipt) + ")")
                            .one<std::optional<std::int64_t>>();
    if (!holder)
      return Clock::now() - gone_since_.try_emplace(branch, Clock::now()).first->second >=
             closing_time;
    try {
      query(fmt::format("KILL CONNECTION {}", *holder));
    } catch (const Refusal& refusal) {
      if (refusal.number() == ER_KILL_DENIED_ERROR)
        sql::refuse(fail(ErrorKind::denied,
                         "connection {} still holds the branch; kill it, or grant the server's "
                         "user CONNECTION ADMIN",
                         *holder));
      if (refusal.number() != ER_NO_SUCH_THREAD) throw;
    }
    return false;
  }

  std::string table(std::string_view name) const override { return fmt::format("assent_{}", name); }
  std::string on_duplicate(std::string_view /*key*/) const override {
    return "ON DUPLICATE KEY UPDATE";
  }

  /// A scan would wait for the marks of prepared branches.
  std::string erasing(const std::string& keys) const override {
    return fmt::format(
        "DELETE mark FROM assent_marks mark FORCE INDEX (PRIMARY) WHERE (tx, receipt) IN ({})",
        keys);
  }

  Link link_;
  std::map<sql::BranchName, Instant> gone_since_;
  std::uint64_t looks_ = 0;
};

}  // namespace

std::unique_ptr<sql::Inspector> inspect(const Url& url) {
  return std::make_unique<Inspector>(Link{url});
}

}  // namespace assent::mariadb
