#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <assent/conversations.h>
#include <assent/leases.h>
#include <assent/orchestrations.h>
#include <assent/sql/database.h>
#include <assent/store.h>

namespace assent::cli {

class Options;

struct Started {
  bool is_new = false;
};

/// What a command says when it succeeds.
using Answer = std::variant<Nothing, Store::Value, Store::Rows, sql::Rows, Lease, Dialog, Batch,
                            Started, Instance, Outcome>;

/// The shell's commands, and the transaction that is open between them. Each resource's commands
/// are in a file of their own.
class Interpreter {
 public:
  Interpreter(Client& client, const std::vector<sql::Source>& databases);

  /// Nothing, for a line with no command on it.
  std::optional<Result<Answer>> run(std::string_view line);

  /// For a script that goes on with no one reading the answers: a line that fails, and may have
  /// been meant as `begin`, fails the commands that would have been in its transaction.
  void run_unattended() { is_unattended_ = true; }

  bool is_in_transaction() const { return tx_ || failure_; }
  bool has_failed() const { return failure_.has_value(); }

  static std::string help();

 private:
  using Arguments = std::span<const std::string>;
  struct Command;
  static std::span<const Command> commands();

  Answer dispatch(std::vector<std::string> words);
  void check_not_failed() const;

  Lease lease_in(Arguments arguments, const Options& given) const;
  const sql::Database& database(const std::string& name) const;

  /// Outside `begin`, in one of its own, which has time for a `wait` too.
  Answer in_transaction(absl::FunctionRef<Answer(Transaction&)> operation, Duration wait = {});
  Answer perform(absl::FunctionRef<void(Transaction&)> operation);
  template <class Operation>
  Answer on_store(const std::string& name, Operation operation);

  Answer begin(Arguments arguments);
  Answer commit(Arguments arguments);
  Answer abort(Arguments arguments);
  Answer get(Arguments arguments);
  Answer put(Arguments arguments);
  Answer remove(Arguments arguments);
  Answer add(Arguments arguments);
  Answer scan(Arguments arguments);
  Answer run_sql(Arguments arguments);
  Answer declare(Arguments arguments);
  Answer hold(Arguments arguments);
  Answer lock(Arguments arguments);
  Answer renew(Arguments arguments);
  Answer unlock(Arguments arguments);
  Answer require(Arguments arguments);
  Answer queue(Arguments arguments);
  Answer dialog(Arguments arguments);
  Answer send(Arguments arguments);
  Answer receive(Arguments arguments);
  Answer next_group(Arguments arguments);
  Answer end(Arguments arguments);
  Answer move(Arguments arguments);
  Answer timer(Arguments arguments);
  Answer state(Arguments arguments);
  Answer start(Arguments arguments);
  Answer await(Arguments arguments);
  Answer publish(Arguments arguments);
  Answer outcome(Arguments arguments);

  Client& client_;
  std::map<std::string, sql::Database> databases_;
  Conversations conversations_{client_};
  Leases leases_{client_};
  Orchestrations orchestrations_{client_};
  std::string owner_ = Leases::new_owner();
  std::optional<Transaction> tx_;
  /// What ended the transaction that the user has not yet closed.
  std::optional<std::string> failure_;
  /// That transaction never began, so another `begin` may take its place.
  bool failed_to_begin_ = false;
  bool is_unattended_ = false;
};

}  // namespace assent::cli
