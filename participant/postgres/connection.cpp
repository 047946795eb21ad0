#include <libpq-events.h>

#include <assent/sql/keywords.h>

#include "pipeline.h"

namespace assent::postgres {
namespace {

using Answers = Pipeline::Answers;
using Plan = Pipeline::Plan;

constexpr std::size_t most_parameters = 65'535;

const std::string ask_for_number = "SELECT pg_catalog.pg_current_xact_id_if_assigned()";
const std::string write_mark =
    fmt::format("INSERT INTO {} (tx, receipt, has_committed) VALUES ($1, 0, true)", marks_table);
/// The two-phase commands always flush, and COMMIT must too.
const std::string make_synchronous =
    "SELECT pg_catalog.set_config('synchronous_commit', 'on', true) WHERE "
    "pg_catalog.current_setting('synchronous_commit') = 'off'";

/// A held cursor is run to its end by COMMIT, and refused by PREPARE TRANSACTION. So while this one
/// is open, both fail.
const std::string forbid_commit =
    "DECLARE assent_guard CURSOR WITH HOLD FOR SELECT "
    "('COMMIT would split the transaction, which Assent ends itself' || substr(random()::text, 1, "
    "0))::int";
const std::string allow_commit = "CLOSE assent_guard";

std::string begin_for(const sql::Connection::Opening& opening) {
  constexpr std::array levels{" ISOLATION LEVEL SERIALIZABLE", " ISOLATION LEVEL REPEATABLE READ",
                              " ISOLATION LEVEL READ COMMITTED"};
  return fmt::format(
      "BEGIN{} READ {}",
      opening.isolation ? levels.at(static_cast<std::size_t>(*opening.isolation)) : "",
      opening.is_read_only ? "ONLY" : "WRITE");
}

Result<> check_parameters(const std::vector<sql::Value>& parameters) {
  if (parameters.size() > most_parameters)
    return fail(ErrorKind::invalid, "a statement can have {} parameters at most", most_parameters);
  for (const sql::Value& parameter : parameters) {
    const auto* const text = std::get_if<std::string>(&parameter);
    if (text != nullptr && text->find('\0') != std::string::npos)
      return Failure{ErrorKind::invalid, "text cannot hold a zero byte; pass it as sql::Bytes"};
  }
  return {};
}

/// Some writes are not the database's own, such as those to foreign tables, and take no number.
bool tells_of_a_write(PGresult* answer) {
  const std::string_view tag = PQcmdStatus(answer);
  const bool changes_rows =
      tag.starts_with("INSERT") || tag.starts_with("UPDATE") || tag.starts_with("DELETE");
  return tag == "NOTIFY" || (changes_rows && !tag.ends_with(" 0"));
}

class Connection final : public sql::Connection {
 public:
  Connection(io::Loop& loop, Link link)
      : sql::Connection{loop, link.socket(), link.whereabouts()},
        link_{std::move(link)},
        pipeline_{loop, link_.get(), socket()},
        cancel_{PQgetCancel(link_.get()), PQfreeCancel} {
    PQregisterEventProc(link_.get(), on_event, "assent", this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override { take_worker(); }

  void execute(const sql::Statement& statement, Callback<sql::Rows> done) override {
    if (const Result<> valid = check_parameters(statement.parameters); !valid)
      return done(valid.failure());
    if (const auto change = change_of_settings()) {
      return pipeline_.send_alone(
          *change, [this, &statement, done = std::move(done)](const Answers& answers) mutable {
            if (answers.error) return done(lost(*answers.error));
            execute(statement, std::move(done));
          });
    }
    const sql::Keywords words{statement.text};
    const bool is_local =
        words.first() == "SET" && (words.second() == "LOCAL" || words.second() == "CONSTRAINTS" ||
                                   words.second() == "TRANSACTION");
    if ((!words.is_ordinary() && !is_local) || pipeline_.cached() >= most_cached_statements)
      spoil();

    const std::size_t index = branch().is_open ? 0 : 1;
    if (!std::exchange(branch().is_open, true))
      pipeline_.add(begin_for(branch().opening), Plan::cached);
    pipeline_.add(statement.text,
                  statement.parameters.empty() || is_spoilt() ? Plan::once : Plan::cached,
                  statement.parameters);
    // Asking takes the snapshot, which these are meant to come before.
    const bool asks =
        branch().receipt == BranchId::none && words.first() != "SET" && words.first() != "LOCK";
    if (asks) pipeline_.add(ask_for_number, Plan::cached);

    pipeline_.send([this, index, asks, done = std::move(done)](const Answers& answers) mutable {
      if (answers.error) return done(failure_of(*answers.error));
      if (asks) note_number(PQgetvalue(answers.list.back().get(), 0, 0));
      PGresult* const answer = answers.list.at(index).get();
      if (tells_of_a_write(answer)) branch().has_written = true;
      done(rows_of(answer));
    });
  }

  void lend(Borrower& borrower, Callback<sql::Rows> done) override {
    off_loop([this, &borrower] { return lend_now(borrower); }, std::move(done));
  }

  void end(Ending ending, Callback<> done) override {
    const std::string gid = gid_of({branch().opening.tx, branch().receipt});
    switch (ending) {
      case Ending::prepare:
        if (branch().receipt == BranchId::none) return number_and_prepare(std::move(done));
        return pipeline_.send_alone("PREPARE TRANSACTION '" + gid + "'",
                                    expect("PREPARE TRANSACTION", std::move(done)));
      case Ending::commit_prepared:
        return pipeline_.send_alone("COMMIT PREPARED '" + gid + "'",
                                    expect("COMMIT PREPARED", std::move(done)));
      case Ending::roll_back_prepared:
        return pipeline_.send_alone("ROLLBACK PREPARED '" + gid + "'",
                                    expect("ROLLBACK PREPARED", std::move(done)));
      case Ending::commit_alone:
        pipeline_.add(write_mark, Plan::cached,
                      std::array{sql::Value{to_string(branch().opening.tx)}});
        pipeline_.add(make_synchronous, Plan::cached);
        pipeline_.add("COMMIT", Plan::cached);
        return pipeline_.send(expect("COMMIT", std::move(done)));
      case Ending::release:
        return pipeline_.send_alone("COMMIT", expect("COMMIT", std::move(done)));
      case Ending::roll_back:
        if (!branch().is_open || is_spoilt()) return done({});
        return pipeline_.send_alone("ROLLBACK", expect("ROLLBACK", std::move(done)));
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
  /// These are set outside any transaction, and seldom change. Outside a branch nothing may be
  /// written, or borrowed code that rolled back could go on to commit statements of its own.
  std::optional<std::string> change_of_settings() {
    using std::chrono::milliseconds;
    const Opening& opening = branch().opening;
    std::pair wanted{opening.patience, opening.lock_timeout};
    if (branch().is_open || std::exchange(settings_, wanted) == wanted) return std::nullopt;
    const milliseconds own = link_.patience();
    return fmt::format(
        "SET default_transaction_read_only = on; SET idle_in_transaction_session_timeout = {}; SET "
        "lock_timeout = {}",
        (own > milliseconds{0} ? std::min<milliseconds>(own, opening.patience) : opening.patience)
            .count(),
        opening.lock_timeout
            ? std::to_string(std::max(*opening.lock_timeout, milliseconds{1}).count())
            : "DEFAULT");
  }

  Failure lost(const sql::StatementError& error) {
    spoil();
    return failure_of(error);
  }

  void note_number(std::string_view number) {
    if (number.empty()) return;
    branch().receipt = BranchId{text::parse_integer<std::int64_t>(number).value()};
    branch().has_written = true;
  }

  void number_and_prepare(Callback<> done) {
    pipeline_.send_alone("SELECT pg_catalog.pg_current_xact_id()",
                         [this, done = std::move(done)](const Answers& answers) mutable {
                           if (answers.error) return done(failure_of(*answers.error));
                           note_number(PQgetvalue(answers.list.back().get(), 0, 0));
                           end(Ending::prepare, std::move(done));
                         });
  }

  /// In a transaction that has failed, these commands succeed, and answer with the tag ROLLBACK.
  Pipeline::Done expect(std::string_view tag, Callback<> done) {
    return [this, tag, done = std::move(done)](const Answers& answers) mutable {
      if (answers.error) return done(failure_of(*answers.error));
      if (PQcmdStatus(answers.list.back().get()) != tag)
        return done(Failure{ErrorKind::invalid, "a statement in it had failed"});
      branch().is_open = tag == "PREPARE TRANSACTION";
      done({});
    };
  }

  sql::Rows lend_now(Borrower& borrower) {
    if (const auto change = change_of_settings()) link_.query(*change);
    if (!std::exchange(branch().is_open, true)) link_.query(begin_for(branch().opening));
    link_.query(forbid_commit);

    PQsetnonblocking(link_.get(), 0);
    borrowers_error_.reset();
    is_lent_ = true;
    borrower(link_.get());
    is_lent_ = false;
    PQsetnonblocking(link_.get(), 1);

    const PGTransactionStatusType status = PQtransactionStatus(link_.get());
    if (status != PQTRANS_INTRANS || PQpipelineStatus(link_.get()) != PQ_PIPELINE_OFF) {
      if (status != PQTRANS_INERROR) spoil();
      if (borrowers_error_) throw sql::StatementError{*borrowers_error_};
      if (PQstatus(link_.get()) != CONNECTION_OK)
        sql::refuse({ErrorKind::unavailable, "the connection was lost"});
      sql::refuse({ErrorKind::invalid,
                   "native code ended the transaction, or left a statement unfinished"});
    }
    // The cursor is gone if that is another transaction than it was.
    note_number(
        link_.query(allow_commit + "; " + ask_for_number).one<sql::Rows::Cell>().value_or(""));
    return {};
  }

  /// Sees what borrowed code is answered, so that a failure keeps its kind however that is handled.
  static int on_event(PGEventId event, void* details, void* argument) {
    auto& self = *static_cast<Connection*>(argument);
    if (event != PGEVT_RESULTCREATE || !self.is_lent_) return 1;
    PGresult* const answer = static_cast<PGEventResultCreate*>(details)->result;
    if (tells_of_a_write(answer)) self.branch().has_written = true;
    if (PQresultStatus(answer) != PGRES_FATAL_ERROR) return 1;
    auto error = error_of(answer, self.link_.get());
    const bool only_follows =
        error && (error->sqlstate() == "25P02" || error->sqlstate() == "25006");
    if (!self.borrowers_error_ || !only_follows) self.borrowers_error_ = std::move(error);
    return 1;
  }

  Link link_;
  Pipeline pipeline_;
  std::shared_ptr<PGcancel> cancel_;
  std::pair<std::chrono::seconds, std::optional<std::chrono::milliseconds>> settings_;
  bool is_lent_ = false;
  std::optional<sql::StatementError> borrowers_error_;
};

}  // namespace

std::unique_ptr<sql::Connection> connect(io::Loop& loop, Link link) {
  return std::make_unique<Connection>(loop, std::move(link));
}

}  // namespace assent::postgres
