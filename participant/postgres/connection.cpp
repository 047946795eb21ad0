#include <fmt/ranges.h>

#include <assent/rpc/messages.h>
#include <assent/sql/keywords.h>

#include "gates.h"
#include "lender.h"
#include "notifications.h"
#include "pipeline.h"

namespace assent::postgres {
namespace {

using Answers = Pipeline::Answers;
using Plan = Pipeline::Plan;

constexpr std::size_t most_parameters = 65'535;

/// A transaction is given a number when it first writes. One that may have notified unseen takes
/// one here, unless it is read-only and so could not write its mark.
const std::string ask_for_number = fmt::format(
    "SELECT CASE WHEN {} OR pg_catalog.current_setting('transaction_read_only') = 'on' "
    "THEN pg_catalog.pg_current_xact_id_if_assigned() ELSE pg_catalog.pg_current_xact_id() END",
    Notifications::is_tracing);
const std::string take_a_number = "SELECT pg_catalog.pg_current_xact_id()";
const std::string write_mark =
    "INSERT INTO assent.marks (tx, receipt, has_committed) VALUES ($1, 0, true)";
/// The two-phase commands always flush, and COMMIT must too.
const std::string make_synchronous =
    "SELECT pg_catalog.set_config('synchronous_commit', 'on', true) WHERE "
    "pg_catalog.current_setting('synchronous_commit') = 'off'";

/// A write to a foreign table from inside a query takes no number, and COMMIT would pass it on.
const std::string refuse_hidden_writes = R"(
  SELECT ('a query wrote to the foreign table ' || relation::regclass || ', which cannot be prepared')::int
  FROM pg_catalog.pg_locks
  WHERE EXISTS (SELECT FROM pg_catalog.pg_foreign_table) AND pid = pg_catalog.pg_backend_pid()
    AND mode = 'RowExclusiveLock' AND relation IN (SELECT ftrelid FROM pg_catalog.pg_foreign_table))";

/// Any statement may have run a function or a trigger, and so changed the session. These undo that.
/// DISCARD ALL would also drop the cached statements, and waste the values that sequences cache.
const std::array<std::string, 4> reset_session{"RESET SESSION AUTHORIZATION", "RESET ROLE",
                                               "RESET ALL",
                                               "SELECT pg_catalog.pg_advisory_unlock_all()"};
/// A branch that made any of these cannot be prepared.
const std::array<std::string, 3> drop_objects{"CLOSE ALL", "UNLISTEN *", "DISCARD TEMP"};

std::vector<std::string> begin_for(const sql::Connection::Opening& opening) {
  const std::string level =
      opening.isolation ? fmt::format(" ISOLATION LEVEL {}", rpc::name_of(opening.isolation)) : "";
  std::vector statements{
      fmt::format("BEGIN{} READ {}", level, opening.is_read_only ? "ONLY" : "WRITE")};
  statements.append_range(Notifications::start_tracing);
  if (sql::is_strong(opening.isolation)) statements.append_range(shut_other_gates(opening));
  return statements;
}

Result<> check_parameters(sql::Statements statements) {
  for (const sql::Statement& statement : statements) {
    if (statement.parameters.size() > most_parameters)
      return fail(ErrorKind::invalid, "a statement can have {} parameters at most",
                  most_parameters);
    for (const sql::Value& parameter : statement.parameters) {
      const auto* const text = std::get_if<std::string>(&parameter);
      if (text != nullptr && text->find('\0') != std::string::npos)
        return Failure{ErrorKind::invalid, "text cannot hold a zero byte; pass it as sql::Bytes"};
    }
  }
  return {};
}

bool ends_with_the_transaction(const sql::Keywords& words) {
  return words.first() == "SET" && (words.second() == "LOCAL" || words.second() == "CONSTRAINTS" ||
                                    words.second() == "TRANSACTION");
}

bool has_tag(const Answers& answers, std::string_view tag) {
  return std::ranges::contains(answers.list, tag, [](const Answer& answer) {
    return std::string_view{PQcmdStatus(answer.get())};
  });
}

/// Each call is one round trip, on the loop.
class Connection final : public sql::Connection {
 public:
  Connection(io::Loop& loop, Link link)
      : sql::Connection{loop, link.socket(), link.whereabouts()},
        link_{std::move(link)},
        pipeline_{loop, link_.get(), socket()},
        cancel_{PQgetCancel(link_.get()), PQfreeCancel} {
    lender_.watch(link_);
    notifications_.watch(link_);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override { take_worker(); }

  void execute(sql::Statements statements, Callback<sql::Rows> done) override {
    after_adding(statements,
                 [this, statements, done = std::move(done)](const Result<>& added) mutable {
                   if (!added) return done(added.failure());
                   // Asking takes the snapshot, which these are meant to come before.
                   const sql::Keywords last{statements.back().text};
                   const bool asks =
                       branch().receipt == BranchId::none &&
                       (statements.size() > 1 || (last.first() != "SET" && last.first() != "LOCK"));
                   if (asks) pipeline_.add(ask_for_number, plan());

                   pipeline_.send([this, asks, done = std::move(done)](Answers answers) mutable {
                     if (answers.error) return done(failure_of(*answers.error));
                     if (asks) note_number(answers.pop().get());
                     branch().has_written |= notifications_.take();
                     for (const Answer& answer : answers.list)
                       branch().has_written |= tells_of_a_write(answer.get());
                     done(rows_of(answers.pop().get()));
                   });
                 });
  }

  void lend(Borrower& borrower, Callback<sql::Rows> done) override {
    off_loop([this, &borrower] { return lend_now(borrower); }, std::move(done));
  }

  void end(Ending ending, sql::Statements last, Callback<> done) override {
    switch (ending) {
      case Ending::prepare:
        if (last.empty() && branch().receipt != BranchId::none)
          return pipeline_.send_alone(
              enter_gate(branch().opening.gate) + "; PREPARE TRANSACTION" + gid(),
              expect("PREPARE TRANSACTION", std::move(done)));
        [[fallthrough]];
      case Ending::commit_alone:
        return after_adding(last,
                            [this, ending, done = std::move(done)](const Result<>& added) mutable {
                              if (!added) return done(added);
                              ending == Ending::prepare ? number_and_prepare(std::move(done))
                                                        : mark_and_commit(std::move(done));
                            });
      case Ending::commit_prepared:
        return finish("COMMIT PREPARED", gid(), std::move(done));
      case Ending::roll_back_prepared:
        return finish("ROLLBACK PREPARED", gid(), std::move(done));
      case Ending::release:
        pipeline_.add(refuse_hidden_writes, plan());
        pipeline_.add("CLOSE ALL", plan());  // COMMIT would run a held cursor, which might write.
        return commit(std::move(done));
      case Ending::roll_back:
        if (!branch().is_open || is_spoilt()) return done({});
        return finish("ROLLBACK", "", std::move(done));
    }
  }

  Task canceller() override {
    spoil();
    return [cancel = cancel_] {
      std::array<char, 256> ignored{};
      PQcancel(cancel.get(), ignored.data(), ignored.size());
    };
  }

 private:
  std::string gid() {
    return fmt::format(" '{}{}'", gid_prefix(branch().opening.tx), whereabouts().connection);
  }

  /// What spoilt the connection may have changed or dropped what it has cached.
  Plan plan() const { return is_spoilt() ? Plan::once : Plan::cached; }

  void look_at(const sql::Keywords& words) {
    const bool is_harmless = words.is_ordinary() || ends_with_the_transaction(words);
    if (!is_harmless || pipeline_.cached() >= most_cached_statements) spoil();
    if (words.mentions("pg_notify")) branch().has_written = true;
  }

  /// Puts statements in the pipeline, after whatever begins the branch, for `then` to send.
  void after_adding(sql::Statements statements, Callback<> then) {
    if (const Result<> valid = check_parameters(statements); !valid) return then(valid);
    if (const auto change = change_of_settings()) {
      return pipeline_.send_alone(
          *change, [this, statements, then = std::move(then)](const Answers& answers) mutable {
            if (!answers.error) return after_adding(statements, std::move(then));
            spoil();
            then(failure_of(*answers.error));
          });
    }
    if (!branch().is_open) add_all(open_branch());
    for (const sql::Statement& statement : statements) {
      look_at(sql::Keywords{statement.text});
      pipeline_.add(statement.text, statement.parameters.empty() ? Plan::once : plan(),
                    statement.parameters);
    }
    then({});
  }

  /// Returns the statements that begin it.
  std::vector<std::string> open_branch() {
    branch().is_open = true;
    notifications_.take();  // Those of the last branch's ending.
    return begin_for(branch().opening);
  }

  /// These are set outside any transaction, and seldom change. Outside a branch nothing may be
  /// written, or borrowed code that rolled back could go on to commit statements of its own.
  std::optional<std::string> change_of_settings() {
    using std::chrono::milliseconds;
    const Opening& opening = branch().opening;
    const std::pair wanted{opening.patience, opening.lock_timeout};
    if (branch().is_open || std::exchange(settings_, wanted) == wanted) return std::nullopt;
    const milliseconds own = link_.patience();
    const milliseconds patience =
        own > milliseconds{0} ? std::min<milliseconds>(own, opening.patience) : opening.patience;
    renewal_.assign_range(reset_session);
    renewal_.emplace_back("SET default_transaction_read_only = on");
    renewal_.push_back(
        fmt::format("SET idle_in_transaction_session_timeout = {}", patience.count()));
    if (opening.lock_timeout) {
      renewal_.push_back(fmt::format("SET lock_timeout = {}",
                                     std::max(*opening.lock_timeout, milliseconds{1}).count()));
    }
    return fmt::to_string(fmt::join(renewal_, "; "));
  }

  void note_number(const PGresult* answer) { note_number(PQgetvalue(answer, 0, 0)); }

  void note_number(std::string_view number) {
    if (number.empty()) return;
    branch().receipt = BranchId{text::parse_integer<std::int64_t>(number).value()};
    branch().has_written = true;
  }

  void number_and_prepare(Callback<> done) {
    pipeline_.add(enter_gate(branch().opening.gate), plan());
    pipeline_.add(take_a_number, plan());
    pipeline_.add("PREPARE TRANSACTION" + gid(), Plan::once);
    pipeline_.send(
        [this, check = expect("PREPARE TRANSACTION", std::move(done))](Answers answers) mutable {
          if (!answers.error) note_number(answers.list.at(answers.list.size() - 2).get());
          check(std::move(answers));
        });
  }

  void mark_and_commit(Callback<> done) {
    pipeline_.add(write_mark, plan(), std::array{sql::Value{to_string(branch().opening.tx)}});
    pipeline_.add(make_synchronous, plan());
    commit(std::move(done));
  }

  void commit(Callback<> done) {
    pipeline_.add("COMMIT", plan());
    add_all(drop_objects);
    add_all(renewal_);
    pipeline_.send(expect("COMMIT", std::move(done)));
  }

  void finish(const char* command, const std::string& argument, Callback<> done) {
    pipeline_.add(command + argument, Plan::once);
    add_all(renewal_);
    pipeline_.send(expect(command, std::move(done)));
  }

  void add_all(std::span<const std::string> statements) {
    for (const std::string& statement : statements) pipeline_.add(statement, plan());
  }

  /// In a transaction that has failed, these commands succeed, and answer with the tag ROLLBACK. A
  /// failure after the expected tag is only of the session's renewal.
  Pipeline::Done expect(std::string_view tag, Callback<> done) {
    return [this, tag, done = std::move(done)](Answers answers) mutable {
      if (!has_tag(answers, tag)) {
        return done(answers.error ? failure_of(*answers.error)
                                  : Failure{ErrorKind::invalid, "a statement in it had failed"});
      }
      if (answers.error) spoil();
      branch().is_open = tag == "PREPARE TRANSACTION";
      done({});
    };
  }

  sql::Rows lend_now(Borrower& borrower) {
    if (const auto change = change_of_settings()) link_.query(*change);
    if (!branch().is_open) link_.query(fmt::format("{}", fmt::join(open_branch(), "; ")));
    try {
      notifications_.watch_during(link_,
                                  [&] { branch().has_written |= lender_.lend(link_, borrower); });
    } catch (const sql::StatementError&) {
      spoil();
      throw;
    }
    branch().has_written |= notifications_.take();
    note_number(link_.query(ask_for_number).one<sql::Rows::Cell>().value_or(""));
    return {};
  }

  Lender lender_;
  Notifications notifications_;
  Link link_;
  Pipeline pipeline_;
  std::shared_ptr<PGcancel> cancel_;
  std::pair<std::chrono::seconds, std::optional<std::chrono::milliseconds>> settings_;
  /// Makes the session as it was when the branch began. It shares the round trip that ends the
  /// branch. No sooner: its locks and its role must outlast a prepare.
  std::vector<std::string> renewal_;
};

}  // namespace

std::unique_ptr<sql::Connection> connect(io::Loop& loop, Link link) {
  return std::make_unique<Connection>(loop, std::move(link));
}

}  // namespace assent::postgres
