#include <errmsg.h>
#include <mysqld_error.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/logging.h>
#include <assent/rpc/messages.h>
#include <assent/sql/keywords.h>

#include "prepared.h"

namespace assent::mariadb {
namespace {

/// MariaDB then says what the transaction has touched, in this reply and whenever that changes. But
/// a change made by a statement that returns rows is not told until it is asked for again.
const std::string tracking = "session_track_transaction_info = STATE";

/// Finds the assignments that make a session as the login left it, which a reset does not. They
/// come from the account's limits and from `init_connect`.
const std::string ask_for_login_settings = R"(
  SELECT CONCAT(VARIABLE_NAME, ' = ', IF(NUMERIC_MIN_VALUE IS NULL, QUOTE(SESSION_VALUE), SESSION_VALUE))
  FROM information_schema.SYSTEM_VARIABLES
  WHERE VARIABLE_SCOPE = 'SESSION' AND READ_ONLY = 'NO' AND SESSION_VALUE <> GLOBAL_VALUE
  UNION ALL
  SELECT CONCAT('@', QUOTE(VARIABLE_NAME), ' = ', QUOTE(VARIABLE_VALUE))
  FROM information_schema.USER_VARIABLES
  ORDER BY 1)";

/// The connector blocks, so each call runs on the connection's own thread.
///
/// No statement can split the transaction: while an XA branch is active, MariaDB itself refuses
/// COMMIT, ROLLBACK, and all that would commit implicitly.
///
/// Any statement may run a function or a trigger, and MariaDB does not tell of all that those do to
/// the session. So each branch ends with a reset, which also drops the prepared statements.
class Connection final : public sql::Connection {
 public:
  Connection(io::Loop& loop, Url url, Link link)
      : sql::Connection{loop, link.socket(), link.whereabouts()},
        url_{std::move(url)},
        link_{std::move(link)} {
    const sql::Rows settings = link_.query(ask_for_login_settings);
    for (const auto& [setting] : settings.as<std::string>()) {
      if (can_set(setting)) login_settings_ += setting + ", ";
    }
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  ~Connection() override {
    take_worker();
    link_.close();
  }

  void execute(sql::Statements statements, Callback<sql::Rows> done) override {
    off_loop([this, statements] { return execute_now(statements); }, std::move(done));
  }

  void lend(Borrower& borrower, Callback<sql::Rows> done) override {
    off_loop([this, &borrower] { return lend_now(borrower); }, std::move(done));
  }

  void end(Ending ending, sql::Statements last, Callback<> done) override {
    if (ending == Ending::roll_back && !branch().is_open) return done({});
    const auto work = [this, ending, last] {
      if (!last.empty()) execute_now(last);
      end_now(ending);
      if (is_fit_for_another()) reset();
      return sql::Rows{};
    };
    off_loop(work, [done = std::move(done)](const Result<sql::Rows>& ended) mutable {
      done(ended ? Result<>{} : ended.failure());
    });
  }

  Task canceller() override {
    spoil();
    return [url = url_, id = whereabouts().connection, receipt = number_] {
      // The lock shows that the id is still this connection's, and not one given out since a
      // restart.
      const auto killed = sql::caught([&] {
        const Link other{url};
        if (other.query("SELECT IS_USED_LOCK(" + Link::lock_of(receipt) + ")")
                .one<std::optional<std::int64_t>>() != id)
          return sql::Rows{};
        return other.query(fmt::format("KILL CONNECTION {}", id));
      });
      if (!killed) logging::debug("cannot cancel a statement: {}", killed.failure().message);
    };
  }

 private:
  struct Cached {
    /// Once this is known to be right, one round trip can prepare the statement and run it.
    std::size_t parameters = 0;
    std::optional<Prepared> prepared;
  };

  /// Some, such as an account's most connections, are read only, and no reset loses those.
  bool can_set(const std::string& setting) const {
    try {
      link_.query("SET " + setting);
      return true;
    } catch (const Refusal& refusal) {
      if (refusal.number() != ER_VARIABLE_IS_READONLY) throw;
      return false;
    }
  }

  /// A reset restores neither. Only a procedure or native code can change them unseen.
  std::string database_and_role() const {
    return link_.query("SELECT CONCAT_WS('/', DATABASE(), CURRENT_ROLE())").one<std::string>();
  }

  std::string xid() { return link_.xid_of({branch().opening.tx, number_}); }

  void open() {
    if (std::exchange(branch().is_open, true)) return;
    const Opening& opening = branch().opening;
    // By default a wait for a lock would fail after 50s, though the transaction had time left.
    const auto lock_wait =
        std::chrono::ceil<std::chrono::seconds>(opening.lock_timeout.value_or(opening.patience));
    std::string start = fmt::format(
        "SET {0}idle_transaction_timeout = {1}, innodb_lock_wait_timeout = {2}, lock_wait_timeout "
        "= {2}, {3}; DO GET_LOCK({4}, 0); ",
        login_settings_, opening.patience.count(), lock_wait.count(), tracking,
        Link::lock_of(number_));
    if (opening.isolation)
      start += fmt::format("SET TRANSACTION ISOLATION LEVEL {}; ", rpc::name_of(opening.isolation));
    if (opening.is_read_only) start += "SET TRANSACTION READ ONLY; ";
    branch().receipt = number_;
    start += "XA START " + xid();
    if (sql::is_strong(opening.isolation)) start += shut_other_gates();
    link_.query(start);
  }

  /// A locking read waits for the marks that it meets, lets in no new one, and takes no snapshot.
  std::string shut_other_gates() {
    const auto reading = [&](std::string_view range) {
      return fmt::format(
          "; SELECT COUNT(*) FROM {} FORCE INDEX (PRIMARY) WHERE tx {} LOCK IN SHARE MODE",
          link_.marks_table(), range);
    };
    const std::string digits = to_string(branch().opening.tx.log);
    return reading("< '" + digits + "'") + reading("> '" + digits + ".'");
  }

  /// This cannot wait for the vote, at which the transaction's other branches open their gates.
  void enter_gate_if_due() {
    if (!sql::is_strong(branch().opening.isolation) || !has_written()) return;
    if (!std::exchange(branch().is_inside_its_gate, true)) link_.query(marking(number_));
  }

  std::string marking(BranchId receipt) {
    return fmt::format("INSERT INTO {} (tx, receipt, has_committed) VALUES ('{}', {}, true)",
                       link_.marks_table(), branch().opening.tx, std::to_underlying(receipt));
  }

  sql::Rows execute_now(sql::Statements statements) {
    open();
    sql::Rows rows;
    for (const sql::Statement& statement : statements) {
      const sql::Keywords words{statement.text};
      if (!words.is_ordinary()) spoil();
      if (words.first() == "CALL") may_have_moved_ = true;
      rows = run(statement);
      if (!rows.columns().empty() || !note_state()) check_state();
    }
    enter_gate_if_due();
    return rows;
  }

  sql::Rows run(const sql::Statement& statement) {
    const auto& [text, parameters] = statement;
    if (parameters.empty()) return Prepared{link_.get()}.prepare_and_run(text, {});
    if (cache_.size() >= most_cached_statements) cache_.clear();
    Cached& cached = cache_[text];
    if (!cached.prepared || is_spoilt()) {
      Prepared fresh{link_.get()};
      if (cached.parameters == parameters.size() && !is_spoilt())
        return cached.prepared.emplace(std::move(fresh)).prepare_and_run(text, parameters);
      cached.parameters = fresh.prepare(text);
      cached.prepared = std::move(fresh);
    }
    return cached.prepared->run(parameters);
  }

  void reset() {
    if (std::exchange(may_have_moved_, false)) {
      const Result<std::string> now = sql::caught([&] { return database_and_role(); });
      if (!now || *now != home_) return spoil();
    }
    if (mysql_reset_connection(link_.get()) != 0) return spoil();
    for (auto& [text, cached] : cache_) cached.prepared.reset();
  }

  /// Returns whether the branch is known to have written.
  bool note_state() {
    const char* data = nullptr;
    std::size_t size = 0;
    if (mysql_session_track_get_first(link_.get(), SESSION_TRACK_TRANSACTION_STATE, &data, &size) !=
        0)
      return has_written();
    const std::string_view state{data, size};
    if (state.contains('w')) {
      sql::refuse({ErrorKind::invalid,
                   "it wrote to a table that has no transactions, so that write cannot be undone; "
                   "use ENGINE = InnoDB"});
    }
    if (state.contains('W')) branch().has_written = true;
    return has_written();
  }

  void check_state() {
    link_.query("SET " + tracking);
    note_state();
  }

  /// A statement that fails is undone alone, and the branch could be prepared without it.
  sql::Rows lend_now(Borrower& borrower) {
    open();
    const auto count_failures = [&] {
      return link_.query("SHOW SESSION STATUS LIKE 'Handler_rollback'").get<std::string>(0, 1);
    };
    const std::string before = count_failures();
    set_option(MYSQL_OPTION_MULTI_STATEMENTS_OFF);
    may_have_moved_ = true;
    borrower(link_.get());
    const std::optional<Refusal> last =
        mysql_errno(link_.get()) == 0 ? std::nullopt : std::optional{Refusal{link_.get()}};
    if (mysql_set_server_option(link_.get(), MYSQL_OPTION_MULTI_STATEMENTS_ON) != 0) {
      spoil();
      if (!last && mysql_errno(link_.get()) == CR_COMMANDS_OUT_OF_SYNC)
        sql::refuse({ErrorKind::invalid, "native code left a statement unfinished"});
      throw last.value_or(Refusal{link_.get()});
    }
    if (last) throw Refusal{*last};
    if (count_failures() != before)
      sql::refuse({ErrorKind::invalid, "a statement in native code failed"});
    check_state();
    enter_gate_if_due();
    return {};
  }

  void set_option(enum_mysql_set_option option) {
    if (mysql_set_server_option(link_.get(), option) != 0) throw Refusal{link_.get()};
  }

  void end_now(Ending ending) {
    if (ending == Ending::roll_back && is_spoilt()) return;
    // After a deadlock it has been ended already, and this fails.
    if (ending == Ending::roll_back)
      std::ignore = sql::caught([&] { return link_.query("XA END " + xid()); });
    try {
      link_.query(statements_for(ending));
    } catch (const Refusal& refusal) {
      // Unless the mark could not be written at all, an error may have come after the commit.
      if (ending != Ending::commit_alone || refusal.sqlstate().starts_with("42")) throw;
      sql::refuse({ErrorKind::unavailable, refusal.what()});
    }
    branch().is_open = ending == Ending::prepare;
  }

  std::string statements_for(Ending ending) {
    switch (ending) {
      case Ending::prepare:
        return fmt::format("{0}XA END {1}; XA PREPARE {1}",
                           branch().is_inside_its_gate ? "" : marking(number_) + "; ", xid());
      case Ending::commit_prepared:
        return "XA COMMIT " + xid();
      case Ending::commit_alone:
        return fmt::format("{0}; XA END {1}; XA COMMIT {1} ONE PHASE", marking(BranchId::none),
                           xid());
      case Ending::release:
        return fmt::format("XA END {0}; XA COMMIT {0} ONE PHASE", xid());
      case Ending::roll_back_prepared:
      case Ending::roll_back:
        break;
    }
    return "XA ROLLBACK " + xid();
  }

  Url url_;
  Link link_;
  BranchId number_{random_number()};
  std::string login_settings_;
  std::string home_ = database_and_role();
  bool may_have_moved_ = false;
  boost::unordered_flat_map<std::string, Cached> cache_;
};

}  // namespace

std::unique_ptr<sql::Connection> connect(io::Loop& loop, const Url& url) {
  return std::make_unique<Connection>(loop, url, Link{url});
}

}  // namespace assent::mariadb
