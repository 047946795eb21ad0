#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <assent/client.h>
#include <assent/sql/rows.h>
#include <assent/sql/source.h>
#include <assent/sql/statement.h>

namespace assent::sql {

struct Options {
  /// The most that this client opens. Half are kept for transactions that have used another
  /// resource first, so that a full pool is not a deadlock.
  std::size_t connections = 64;
};

enum class Intent : std::uint8_t { read, write };
BOOST_DESCRIBE_ENUM(Intent, read, write)

/// A handle to a SQL database that the server knows by the same name. It is valid for as long as
/// its client, and any thread may use it. Making one does not connect.
///
/// A transaction's statements in one process share a connection, which it takes from a pool.
class Database {
 public:
  /// Handles with one name share one pool, whose options are those of the first.
  Database(Client& client, const Source& source, const Options& options = {});

  const std::string& name() const;

  /// Runs one statement, in which the parameters are `$1`, `$2` for PostgreSQL and `?` for MariaDB.
  /// One that has parameters is prepared once on each connection.
  template <std::derived_from<TransactionBase> Tx, class... Parameters>
  auto execute(Tx& tx, std::string_view statement, const Parameters&... parameters) const {
    return execute(tx, Statement{std::string{statement}, {to_value(parameters)...}});
  }

  /// For a write whose rows are not needed. It waits for nothing: the statement runs before the
  /// transaction's next operation or commit, which throws if it fails. Statements that are queued
  /// together, and with the commit, share a round trip to PostgreSQL.
  template <class... Parameters>
  void queue(TransactionBase& tx, std::string_view statement,
             const Parameters&... parameters) const {
    queue(tx, Statement{std::string{statement}, {to_value(parameters)...}});
  }

  /// The same two, for parameters that are counted at run time.
  void queue(TransactionBase& tx, Statement statement) const;
  Rows execute(Transaction& tx, Statement statement) const;
  Awaitable<Rows> execute(AsyncTransaction& tx, Statement statement) const;

  /// At repeatable read and serializable, a transaction has the whole database to itself unless it
  /// says, before its first statement, that it needs less. With `Intent::read` it cannot write, and
  /// shares with other readers. With keys, which are any names that all transactions use for the
  /// same rows, it locks only those, at any level.
  template <std::derived_from<TransactionBase> Tx, std::convertible_to<std::string_view>... Keys>
  auto declare(Tx& tx, Intent intent, const Keys&... keys) const {
    return declare(tx, intent, std::vector<std::string>{std::string{keys}...});
  }

  template <std::derived_from<TransactionBase> Tx>
  auto declare(Tx& tx, Intent intent, std::vector<std::string> keys) const {
    return tx.template run<Nothing, void>(declaration(tx, intent, std::move(keys)));
  }

 protected:
  using Borrower = std::move_only_function<void(void*)>;

  void lend(Transaction& tx, Borrower borrower) const;
  Awaitable<Rows> lend(AsyncTransaction& tx, Borrower borrower) const;

 private:
  io::Operation<> declaration(TransactionBase& tx, Intent intent,
                              std::vector<std::string> keys) const;

  client::LocalResource* deputy_;
};

/// A database whose driver's own connection is a `Native*`.
template <class Native>
class DatabaseOf : public Database {
 public:
  /// For existing code: runs `work(connection)` inside the transaction, on a thread where it may
  /// block, and returns its result. If it throws, or a statement in it fails, the transaction is
  /// doomed. It cannot commit, and must leave the connection's settings as they were.
  template <std::invocable<Native*> Work>
  auto native(Transaction& tx, Work&& work) const {
    Returned<Work> result;
    lend(tx, bind(work, result));
    return result.take();
  }

  template <std::invocable<Native*> Work>
  auto native(AsyncTransaction& tx, Work&& work) const {
    return await_native<std::decay_t<Work>>(*this, tx, std::forward<Work>(work));
  }

 protected:
  using Database::Database;

 private:
  template <class Work>
  using ResultOf = std::decay_t<std::invoke_result_t<Work&, Native*>>;
  template <class Work>
  using Returned = client::Returned<ResultOf<Work>>;

  template <class Work, class T>
  static Borrower bind(Work& work, client::Returned<T>& result) {
    return [&work, &result](void* connection) {
      result.from([&] { return work(static_cast<Native*>(connection)); });
    };
  }

  template <class Work>
  static Awaitable<ResultOf<Work>> await_native(DatabaseOf self, AsyncTransaction& tx, Work work) {
    Returned<Work> result;
    auto lent = self.lend(tx, bind(work, result));
    co_await std::move(lent);
    co_return result.take();
  }
};

}  // namespace assent::sql
