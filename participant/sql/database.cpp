#include <algorithm>

#include <assent/client/attempt.h>
#include <assent/sql/database.h>
#include <assent/sql/keywords.h>

#include "deputy.h"

namespace assent::sql {
namespace {

using client::Access;
using client::Attempt;
using client::LocalResource;
using host::Branch;

/// The named locks that make isolation hold across databases.
///
/// A transaction at a strong level locks the database, or its keys, before it takes a snapshot, and
/// keeps that until all its branches have committed. Any other that writes to several resources
/// locks a name of its own under "writer/" while it commits, so the first sort never sees half of
/// it.
class LockNames {
 public:
  explicit LockNames(std::string prefix) : prefix_{std::move(prefix)} {}

  Lock whole(LockMode mode) const { return all_under(prefix_, mode); }
  Lock key(const std::string& key, LockMode mode) const { return {prefix_ + "key/" + key, mode}; }
  Lock writer(const TxId& tx) const { return {prefix_ + "writer/" + to_string(tx)}; }
  Lock writers() const { return all_under(prefix_ + "writer/", LockMode::shared); }

 private:
  static Lock all_under(const std::string& prefix, LockMode mode) {
    std::string stop = prefix;
    ++stop.back();
    return {prefix, mode, std::move(stop)};
  }

  std::string prefix_;
};

struct Reply {
  Rows rows;
  std::exception_ptr thrown;
};

/// Each operation, written once, for either form of transaction to wait on. It runs on the loop.
class Operations {
 public:
  Operations(TransactionBase& tx, LocalResource& resource)
      : attempt_{tx.attempt()}, resource_{&resource} {}

  void declare(Intent intent, std::vector<std::string> keys, Callback<> done) const {
    const auto check = [](Branch& branch, Callback<> reply) {
      reply(Deputy::plan_of(branch) == nullptr ? Result<>{} : declared_late());
    };
    at_branch<Nothing>(check, [*this, intent, keys = std::move(keys),
                               done = std::move(done)](const Result<>& is_first) mutable {
      if (!is_first) return done(is_first);
      const bool is_guarded = is_strong() || !keys.empty();
      take_locks(
          intent, std::move(keys),
          [*this, intent, is_guarded, done = std::move(done)](const Result<>& locked) mutable {
            if (!locked) return done(locked);
            const auto settle = [*this, intent, is_guarded](Branch& branch, Callback<> reply) {
              if (Deputy::plan_of(branch) != nullptr) return reply(declared_late());
              deputy().set_plan(branch, plan(intent, is_guarded));
              reply({});
            };
            at_branch<Nothing>(settle, std::move(done));
          });
    });
  }

  void run(const std::shared_ptr<Request>& request, Callback<Reply> done) const {
    for (const Statement& statement : request->statements) {
      if (const Result<> valid = check(statement); !valid) attempt_->abort(valid.failure());
    }
    auto step = [*this, request](Branch& branch, Callback<Rows> reply) {
      if (Deputy::plan_of(branch) != nullptr || !is_strong())
        return start(branch, request, std::move(reply));
      take_locks(Intent::write, {},
                 [*this, request, reply = std::move(reply)](const Result<>& locked) mutable {
                   if (!locked) return reply(locked.failure());
                   at_branch<Rows>(
                       [*this, request](Branch& same, Callback<Rows> rows) {
                         start(same, request, std::move(rows));
                       },
                       std::move(reply));
                 });
    };
    at_branch<Rows>(std::move(step), [request, done = std::move(done)](Result<Rows> rows) mutable {
      if (rows) return done(Reply{std::move(*rows)});
      done(request->fault ? Result{Reply{{}, request->fault}} : rows.failure());
    });
  }

  /// At a strong level, no gate may open before the last has been shut.
  bool may_ride_on_the_vote() const {
    return !is_strong() && attempt_->may_work_while_voting(resource_->host.name());
  }
  const LocalResource* resource() const { return resource_; }

 private:
  Deputy& deputy() const { return static_cast<Deputy&>(*resource_->backend); }

  bool is_strong() const { return sql::is_strong(attempt_->terms().isolation); }

  static Result<> declared_late() {
    return Failure{
        ErrorKind::invalid,
        "declare must come once, before the transaction's first statement in that database"};
  }

  Result<> check(const Statement& statement) const {
    if (statement.text.contains('\0'))
      return Failure{ErrorKind::invalid, "a statement has a zero byte; pass data as a parameter"};
    const Keywords words{statement.text};
    if (attempt_->terms().isolation && words.sets_the_level())
      return Failure{ErrorKind::invalid,
                     "the transaction has named its isolation level, and SQL cannot change that"};
    if (!words.controls_the_transaction()) return {};
    return fail(ErrorKind::invalid,
                "{} would split the transaction, which Assent begins and ends itself; leave it out",
                words.first());
  }

  template <class T, class Step>
  void at_branch(Step step, Callback<T> done) const {
    attempt_->work_at(*resource_, Access::read, std::move(step), std::move(done));
  }

  Deputy::Plan plan(Intent intent, bool is_guarded) const {
    using namespace std::chrono_literals;
    const client::Terms& terms = attempt_->terms();
    const bool is_incumbent = attempt_->may_hold_more_than_one();
    return {.opening = {terms.id, terms.isolation, intent == Intent::read,
                        std::chrono::ceil<std::chrono::seconds>(terms.timeout) + 1s,
                        terms.lock_timeout},
            .born = terms.born,
            .deadline = terms.deadline(),
            .standing = is_incumbent ? Pool::Standing::incumbent : Pool::Standing::newcomer,
            .is_guarded = is_guarded};
  }

  void start(Branch& branch, const std::shared_ptr<Request>& request, Callback<Rows> done) const {
    if (Deputy::plan_of(branch) == nullptr)
      deputy().set_plan(branch, plan(Intent::write, is_strong()));
    deputy().run(branch, request,
                 [*this, &branch, done = std::move(done)](Result<Rows> rows) mutable {
                   if (rows && Deputy::has_written(branch)) {
                     std::optional<Lock> guard;
                     if (!Deputy::plan_of(branch)->is_guarded)
                       guard = LockNames{deputy().lock_prefix()}.writer(branch.tx());
                     attempt_->note_write(resource_->host.name(), std::move(guard));
                   }
                   done(std::move(rows));
                 });
  }

  void take_locks(Intent intent, std::vector<std::string> keys, Callback<> done) const {
    if (keys.empty() && !is_strong()) return done({});
    deputy().learn_prefix([*this, intent, keys = std::move(keys),
                           done = std::move(done)](const Result<>& known) mutable {
      if (!known) attempt_->abort(known.failure());
      if (!known) return done(known);
      const LockNames names{deputy().lock_prefix()};
      const LockMode mode = intent == Intent::read ? LockMode::shared : LockMode::exclusive;
      // They are taken from the back, in one order for all transactions.
      std::vector<Lock> locks;
      if (keys.empty()) locks.push_back(names.whole(mode));
      if (!keys.empty() && is_strong()) locks.push_back(names.writers());
      std::ranges::sort(keys, std::greater{});
      for (const std::string& key : keys) locks.push_back(names.key(key, mode));
      take_each(std::move(locks), intent, std::move(done));
    });
  }

  void take_each(std::vector<Lock> locks, Intent intent, Callback<> done) const {
    if (locks.empty()) return done({});
    rpc::TakeLock call{.work = {std::string{rpc::named_locks}},
                       .lock = std::move(locks.back()),
                       .guards_reads = intent == Intent::read};
    locks.pop_back();
    attempt_->call(std::move(call), intent == Intent::read ? Access::read : Access::write,
                   [*this, locks = std::move(locks), intent,
                    done = std::move(done)](const Result<rpc::Grant>& grant) mutable {
                     if (!grant) return done(grant.failure());
                     take_each(std::move(locks), intent, std::move(done));
                   });
  }

  std::shared_ptr<Attempt> attempt_;
  LocalResource* resource_;
};

/// Statements that were queued one after another, for one database.
class Batch final : public client::Postponed {
 public:
  explicit Batch(Operations operations) : operations_{std::move(operations)} {}

  bool has_room_for(const LocalResource& resource) const {
    constexpr std::size_t most_statements = 1000;
    return operations_.resource() == &resource && request_->statements.size() < most_statements;
  }

  void add(Statement statement) { request_->statements.push_back(std::move(statement)); }

  void run(Next next, Task done) override {
    request_->rides_on_the_vote = next == Next::commit && operations_.may_ride_on_the_vote();
    operations_.run(request_, [done = std::move(done)](const Result<Reply>&) mutable { done(); });
  }

 private:
  Operations operations_;
  std::shared_ptr<Request> request_ = std::make_shared<Request>();
};

io::Operation<Reply> running(TransactionBase& tx, LocalResource& resource,
                             std::shared_ptr<Request> request) {
  return [operations = Operations{tx, resource}, request = std::move(request)](
             Callback<Reply> done) { operations.run(request, std::move(done)); };
}

std::shared_ptr<Request> request_for(Statement statement) {
  auto request = std::make_shared<Request>();
  request->statements.push_back(std::move(statement));
  return request;
}

std::shared_ptr<Request> request_for(Connection::Borrower borrower) {
  auto request = std::make_shared<Request>();
  request->borrower = [&thrown = request->thrown,
                       borrower = std::move(borrower)](void* connection) mutable {
    try {
      borrower(connection);
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  return request;
}

Rows rows_of(Reply reply) {
  if (reply.thrown) std::rethrow_exception(reply.thrown);
  return std::move(reply.rows);
}

Awaitable<Rows> await_rows(Awaitable<Reply> reply) {
  co_return rows_of(co_await std::move(reply));
}

Result<LocalResource*> deputy_for(client::Agent& agent, const Source& source,
                                  const Options& options) {
  LocalResource* const known = agent.find_local(source.name);
  const auto* const deputy =
      known == nullptr ? nullptr : dynamic_cast<Deputy*>(known->backend.get());
  if (deputy != nullptr && deputy->source().driver->has_the_url_of(*source.driver)) return known;
  return agent.add_local(
      std::make_unique<LocalResource>(agent.loop(), source.name,
                                      std::make_unique<Deputy>(agent, source, options.connections)),
      [](const Result<>&) {});
}

}  // namespace

Database::Database(Client& client, const Source& source, const Options& options) {
  value_or_raise(rpc::check_name(source.name));
  if (options.connections < 2)
    raise(fail(ErrorKind::invalid, "\"{}\" needs at least 2 connections", source.name));
  client::Agent& agent = client.agent();
  io::run_on(agent.loop(), [&] { deputy_ = value_or_raise(deputy_for(agent, source, options)); });
}

const std::string& Database::name() const {
  return deputy_->host.name();
}

Rows Database::execute(Transaction& tx, Statement statement) const {
  return rows_of(tx.run(running(tx, *deputy_, request_for(std::move(statement)))));
}

Awaitable<Rows> Database::execute(AsyncTransaction& tx, Statement statement) const {
  return await_rows(tx.run(running(tx, *deputy_, request_for(std::move(statement)))));
}

void Database::queue(TransactionBase& tx, Statement statement) const {
  Operations operations{tx, *deputy_};
  client::Backlog& backlog = tx.backlog();
  const auto* const last = backlog.empty() ? nullptr : dynamic_cast<Batch*>(backlog.back().get());
  if (last == nullptr || !last->has_room_for(*deputy_))
    backlog.push_back(std::make_unique<Batch>(std::move(operations)));
  static_cast<Batch&>(*backlog.back()).add(std::move(statement));
}

void Database::lend(Transaction& tx, Borrower borrower) const {
  rows_of(tx.run(running(tx, *deputy_, request_for(std::move(borrower)))));
}

Awaitable<Rows> Database::lend(AsyncTransaction& tx, Borrower borrower) const {
  return await_rows(tx.run(running(tx, *deputy_, request_for(std::move(borrower)))));
}

io::Operation<> Database::declaration(TransactionBase& tx, Intent intent,
                                      std::vector<std::string> keys) const {
  return [operations = Operations{tx, *deputy_}, intent,
          keys = std::move(keys)](Callback<> done) mutable {
    operations.declare(intent, std::move(keys), std::move(done));
  };
}

}  // namespace assent::sql
