#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include <assent/io/loop.h>
#include <assent/sql/rows.h>
#include <assent/sql/source.h>
#include <assent/sql/statement.h>

/// All that differs between one kind of database and another.
///
/// A branch that commits in one phase writes a *mark* as part of itself, a row that says so to
/// whoever must find out later. So does a prepared one, where nothing else would tell how it ended.
///
/// Coordinators that share a database cannot see each other's named locks, so each has a *gate*
/// there. A branch is inside its own from when it prepares, or at a strong level writes, to its
/// end. One at a strong level first waits for all other gates to be empty, and keeps them shut.
namespace assent::sql {

/// A prepared branch; or, with no receipt, a transaction's commit in one phase.
struct BranchName {
  TxId tx;
  BranchId receipt = BranchId::none;

  friend auto operator<=>(const BranchName&, const BranchName&) = default;
};

using Statements = std::span<const Statement>;

/// Where a connection has led.
struct Whereabouts {
  /// Differs between any two databases that are running, even if one is a copy of the other.
  std::string instance;
  /// Empty where a branch has no owner.
  std::string role;
  /// The database's number for the connection.
  std::int64_t connection = 0;
};

/// A connection of either sort. It keeps a descriptor of its own for the socket, which the driver's
/// library may close at any time.
class Line {
 public:
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  virtual ~Line();

  const Whereabouts& whereabouts() const { return whereabouts_; }

  /// Makes the call in progress fail, and all later ones. Callable from any thread.
  void sever() const;

 protected:
  Line(int socket, Whereabouts whereabouts);
  int socket() const { return socket_; }

 private:
  int socket_;
  Whereabouts whereabouts_;
};

/// An application's connection, which runs one branch at a time. It is for its loop's thread. It
/// takes one call at a time, and may be destroyed by the callback that ends a call, and no sooner.
class Connection : public Line {
 public:
  struct Opening {
    TxId tx;
    std::optional<Isolation> isolation;
    bool is_read_only = false;
    /// After this much silence the database drops the branch, in case this process is frozen.
    std::chrono::seconds patience{};
    std::optional<std::chrono::milliseconds> lock_timeout;
    /// Its coordinator's `Identity::gate`.
    std::int32_t gate = 0;
  };

  enum class Ending : std::uint8_t {
    prepare,
    commit_prepared,
    roll_back_prepared,
    commit_alone,
    /// Of a branch that has written nothing.
    release,
    roll_back,
  };

  /// Is given the driver's own type of connection, on a thread where it may block.
  using Borrower = std::move_only_function<void(void*)>;

  /// Nothing is sent until the first statement.
  void begin(const Opening& opening);

  /// What these are given must outlive the call. After a failure, the branch can only roll back.
  /// The rows are those of the last statement.
  virtual void execute(Statements statements, Callback<Rows> done) = 0;
  virtual void lend(Borrower& borrower, Callback<Rows> done) = 0;

  /// `last` run first, and may come only with `prepare` and `commit_alone`. After a failure of the
  /// kind `unavailable`, the ending may or may not have happened.
  virtual void end(Ending ending, Statements last, Callback<> done) = 0;

  /// Makes a task that tells the database to stop the call in progress. It blocks, and is for any
  /// thread. The connection is not fit for another branch afterwards.
  virtual Task canceller() = 0;

  bool has_written() const { return branch_.has_written; }
  BranchId receipt() const { return branch_.receipt; }
  /// Of the last failure, if it came from the database.
  const std::string& sqlstate() const { return branch_.sqlstate; }

  bool is_fit_for_another() const { return !branch_.is_open && !is_spoilt_; }

  /// Destroying the thread, which waits for it, is left to the caller.
  std::unique_ptr<io::Worker> take_worker() { return std::move(worker_); }

 protected:
  /// Past this many, a connection is replaced, so that its cache follows the application.
  static constexpr std::size_t most_cached_statements = 128;

  struct Branch {
    Opening opening;
    /// The database may have been told of it, and has not been heard to end it.
    bool is_open = false;
    bool has_written = false;
    bool is_inside_its_gate = false;
    BranchId receipt = BranchId::none;
    std::string sqlstate;
  };

  Connection(io::Loop& loop, int socket, Whereabouts whereabouts)
      : Line{socket, std::move(whereabouts)}, loop_{loop} {}

  io::Loop& loop() const { return loop_; }
  Branch& branch() { return branch_; }
  void spoil() { is_spoilt_ = true; }
  bool is_spoilt() const { return is_spoilt_; }

  /// Notes its SQLSTATE.
  Failure failure_of(const StatementError& error);

  /// Runs `work`, which may throw `StatementError`, on the connection's own thread.
  void off_loop(std::move_only_function<Rows()> work, Callback<Rows> done);

 private:
  io::Loop& loop_;
  Branch branch_;
  std::atomic<bool> is_spoilt_ = false;
  io::Lifetime lifetime_;
  std::unique_ptr<io::Worker> worker_;
};

/// The server's connection, for looking after other connections' branches. Its calls block, for a
/// few seconds at most while the database answers, and throw `StatementError`.
class Inspector : public Line {
 public:
  struct Identity {
    /// Lasts as long as the database does.
    std::int64_t number = 0;
    std::string name;
    bool may_finish_any_role = true;
    /// A setting by which the database loses commits in a power cut, or nothing.
    std::string hazard;
    /// The coordinator's, where gates have numbers.
    std::int32_t gate = 0;
  };

  struct Wait {
    std::int64_t waiter = 0;
    /// A connection, or a prepared transaction that has none.
    std::variant<std::int64_t, TxId> blocker;
    std::string table;
  };

  /// Makes Assent's tables, if there are none, and a gate for the coordinator.
  virtual Identity set_up(LogId log) = 0;

  /// Any coordinator's, in this database.
  virtual std::vector<BranchName> prepared() = 0;

  /// Commits or rolls back a branch that was prepared, and returns how it has in fact ended.
  /// Pending means try again.
  virtual Outcome finish(const BranchName& branch, Outcome wanted) = 0;

  /// Whether `tx` has committed here in one phase. If it has not, it never will.
  Outcome settle(const TxId& tx);

  /// Gives a prepared branch a mark, if it has none of its own, before it is committed with no word
  /// from the coordinator. That is how the coordinator will find out.
  virtual void mark(const BranchName& /*branch*/) {}

  std::vector<BranchName> marks(LogId log, std::size_t most);
  void erase_marks(const std::vector<BranchName>& marks);

  /// Deletes old notices, and what `settle` has left, once no connection that it was meant to stop
  /// can be open.
  void erase_leftovers();

  /// Leaves a notice for other coordinators, in place of the last under that name, and returns
  /// those that they have left in the last second.
  std::vector<std::string> exchange_notices(LogId log, const std::string& name,
                                            std::string_view notice);

  /// Nothing, if the database can only tell of an earlier time.
  virtual std::optional<std::vector<Wait>> waits() = 0;

  /// How long to leave between two calls of `waits`.
  virtual Duration wait_interval() const = 0;

  /// Runs statements, and returns the last rows.
  virtual Rows query(const std::string& text) = 0;

 protected:
  using Line::Line;

  /// The full name of one of Assent's.
  virtual std::string table(std::string_view name) const = 0;
  /// What makes an INSERT, of a key that exists, update the columns that follow.
  virtual std::string on_duplicate(std::string_view key) const = 0;
  /// Deletes the marks in a list of (tx, receipt), and waits for no other.
  virtual std::string erasing(const std::string& keys) const = 0;
};

/// One database's address and credentials. Its calls block, are for any thread, and throw
/// `StatementError`; also for a setting that breaks two-phase commit.
class Driver {
 public:
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual std::unique_ptr<Connection> connect(io::Loop& loop) const = 0;
  virtual std::unique_ptr<Inspector> inspect() const = 0;

  bool has_the_url_of(const Driver& other) const { return url_ == other.url_; }

 protected:
  explicit Driver(std::string_view url) : url_{url} {}
  const std::string& url() const { return url_; }

 private:
  /// It may hold a password, so it goes in no message.
  std::string url_;
};

inline bool is_strong(std::optional<Isolation> level) {
  return level && level != Isolation::read_committed;
}

/// What a SQLSTATE means in any database.
ErrorKind kind_of(std::string_view sqlstate);

[[noreturn]] void refuse(const Failure& why);

/// The value of `work`, or the failure that it threw.
template <class Work>
auto caught(Work&& work) -> Result<decltype(work())> {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    return Failure{error.kind(), error.what()};
  }
}

}  // namespace assent::sql
