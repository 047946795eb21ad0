#include "interpreter.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include <assent/rpc/messages.h>
#include <assent/text.h>

#include "options.h"
#include "output.h"
#include "words.h"

namespace assent::cli {
namespace {

ScopeOptions parse_begin(std::span<const std::string> arguments) {
  const Options given{"begin", arguments, {"--timeout", "--lock-timeout"}};
  ScopeOptions options;
  options.timeout = given.duration("--timeout").value_or(options.timeout);
  options.lock_timeout = given.duration("--lock-timeout");
  for (const std::string& word : given.words()) {
    const auto level = parse_enum<Isolation>(word);
    if (!level || std::exchange(options.isolation, level))
      refuse("begin takes one of read-committed, repeatable-read and serializable; not {}",
             text::quoted(word));
  }
  value_or_raise(rpc::check_timeout(std::chrono::ceil<rpc::milliseconds>(options.timeout)));
  return options;
}

/// A lease's key comes first, and may look like an option.
Options options_after_key(std::string_view command, std::span<const std::string> arguments,
                          std::initializer_list<std::string_view> names) {
  Options given{command, arguments.subspan(1), names};
  if (!given.words().empty())
    refuse("{} takes one key, and then options; not {}", command,
           text::quoted(given.words().front()));
  return given;
}

}  // namespace

struct Interpreter::Command {
  std::string_view name;
  std::string_view usage;
  std::string_view summary;
  std::size_t fewest;
  std::size_t most;
  Answer (Interpreter::*run)(Arguments);
};

Interpreter::Interpreter(Client& client, const std::vector<sql::Source>& databases)
    : client_{client} {
  for (const sql::Source& source : databases) databases_.try_emplace(source.name, client, source);
}

std::span<const Interpreter::Command> Interpreter::commands() {
  static constexpr std::array<Command, 16> table{{
      {"begin", "[LEVEL] [--timeout 5s] [--lock-timeout 1s]", "start a transaction", 0, 5,
       &Interpreter::begin},
      {"commit", "", "make the transaction's work permanent", 0, 0, &Interpreter::commit},
      {"abort", "", "undo the transaction's work", 0, 0, &Interpreter::abort},
      {"get", "STORE KEY [--for-update]", "read a value", 2, 3, &Interpreter::get},
      {"put", "STORE KEY VALUE", "write a value", 3, 3, &Interpreter::put},
      {"delete", "STORE KEY", "delete a key", 2, 2, &Interpreter::remove},
      {"add", "STORE KEY N", "add to a number; a missing key is 0", 3, 3, &Interpreter::add},
      {"scan", "STORE FROM TO", "read a range, TO excluded; '' is no bound", 3, 3,
       &Interpreter::scan},
      {"sql", "DATABASE STATEMENT", "run the rest of the line, as it is typed", 2, 2,
       &Interpreter::run_sql},
      {"declare", "DATABASE read|write [KEY...]", "lock less than the whole database", 2, SIZE_MAX,
       &Interpreter::declare},
      {"hold", "NAME [shared|update|exclusive]", "lock a name until the transaction ends", 1, 2,
       &Interpreter::hold},
      {"lock", "KEY [--max-duration 30s] [--attempts 31] [--delay 1s]", "take a lease", 1, 9,
       &Interpreter::lock},
      {"renew", "KEY [--max-duration 30s]", "make a lease last longer", 1, 5, &Interpreter::renew},
      {"unlock", "KEY", "release a lease", 1, 3, &Interpreter::unlock},
      {"require", "KEY", "commit only while holding a lease", 1, 3, &Interpreter::require},
      {"outcome", "ID", "ask how a transaction ended", 1, 1, &Interpreter::outcome},
  }};
  return table;
}

std::string Interpreter::help() {
  std::string text;
  for (const Command& command : commands()) {
    text += fmt::format("{:<60}{}\n", fmt::format("{} {}", command.name, command.usage),
                        command.summary);
  }
  return text +
         "LEVEL is read-committed, repeatable-read or serializable.\n"
         "A lease belongs to this shell, unless its commands are given --owner NAME.\n"
         "Outside begin, each command is its own transaction. Quote as in a Unix shell.";
}

std::optional<Result<Answer>> Interpreter::run(std::string_view line) {
  try {
    const std::vector<std::string> start = value_or_raise(split_words(line, 1));
    if (start.empty()) return std::nullopt;
    const bool is_sql = absl::AsciiStrToLower(start.front()) == "sql";
    return dispatch(value_or_raise(is_sql ? split_words(line, 2) : split_words(line)));
  } catch (const Error& error) {
    if (tx_) failure_ = error.what();
    tx_.reset();
    return Failure{error.kind(), error.what()};
  }
}

Answer Interpreter::dispatch(std::vector<std::string> words) {
  const std::string name = absl::AsciiStrToLower(words.front());
  const auto command = std::ranges::find(commands(), name, &Command::name);
  if (command == commands().end())
    refuse("there is no command {}; try help", text::quoted(words.front()));

  const Arguments arguments = Arguments{words}.subspan(1);
  if (arguments.size() < command->fewest || arguments.size() > command->most) {
    refuse("{} was given {} arguments; write: {} {}, and quote any that has a space", name,
           arguments.size(), name, command->usage);
  }
  return (this->*command->run)(arguments);
}

void Interpreter::check_not_failed() const {
  if (!failure_) return;
  raise(fail(ErrorKind::aborted, "the transaction has failed, and only abort or commit ends it: {}",
             *failure_));
}

template <class Operation>
Answer Interpreter::in_transaction(Operation operation) {
  check_not_failed();
  return tx_ ? operation(*tx_) : client_.atomically(operation, {.retries = 0});
}

template <class Operation>
Answer Interpreter::on_store(const std::string& name, Operation operation) {
  return in_transaction([&](Transaction& tx) { return operation(Store{client_, name}, tx); });
}

const sql::Database& Interpreter::database(const std::string& name) const {
  const auto found = databases_.find(name);
  if (found != databases_.end()) return found->second;
  refuse(
      "this shell has no database named {}; give both it and the server --postgres NAME=URL or "
      "--mariadb NAME=URL",
      text::quoted(name));
}

Answer Interpreter::begin(Arguments arguments) {
  const ScopeOptions options = parse_begin(arguments);
  if (std::exchange(failed_to_begin_, false)) failure_.reset();
  check_not_failed();
  if (tx_) refuse("transactions do not nest");
  try {
    tx_.emplace(client_.begin(options));
  } catch (const Error& error) {
    // Or the commands that were meant for it would each commit alone, once the coordinator is back.
    failure_ = error.what();
    failed_to_begin_ = true;
    throw;
  }
  return {};
}

Answer Interpreter::commit(Arguments /*arguments*/) {
  failed_to_begin_ = false;
  if (const auto failure = std::exchange(failure_, std::nullopt)) {
    raise(fail(ErrorKind::aborted, "nothing was committed: {}", *failure));
  }
  if (!tx_) refuse("there is no transaction to commit");
  Transaction tx = std::move(*tx_);
  tx_.reset();
  tx.commit();
  return {};
}

Answer Interpreter::abort(Arguments /*arguments*/) {
  failed_to_begin_ = false;
  failure_.reset();
  tx_.reset();
  return {};
}

Answer Interpreter::get(Arguments arguments) {
  const bool for_update = arguments.size() > 2;
  if (for_update && absl::AsciiStrToLower(arguments[2]) != "--for-update") {
    refuse("get takes --for-update after the key, not {}", text::quoted(arguments[2]));
  }
  return on_store(arguments[0], [&](const Store& store, Transaction& tx) -> Answer {
    return for_update ? store.get_for_update(tx, arguments[1]) : store.get(tx, arguments[1]);
  });
}

Answer Interpreter::put(Arguments arguments) {
  return on_store(arguments[0], [&](const Store& store, Transaction& tx) {
    store.put(tx, arguments[1], arguments[2]);
    return Answer{};
  });
}

Answer Interpreter::remove(Arguments arguments) {
  return on_store(arguments[0], [&](const Store& store, Transaction& tx) {
    store.remove(tx, arguments[1]);
    return Answer{};
  });
}

Answer Interpreter::add(Arguments arguments) {
  std::string_view number = arguments[2];
  if (number.starts_with('+') && !number.starts_with("+-")) number.remove_prefix(1);
  const auto amount = text::parse_integer<std::int64_t>(number);
  if (!amount) refuse("add needs a 64-bit decimal integer, not {}", text::quoted(arguments[2]));
  return on_store(arguments[0], [&](const Store& store, Transaction& tx) -> Answer {
    return Store::Value{std::to_string(store.add(tx, arguments[1], *amount))};
  });
}

Answer Interpreter::scan(Arguments arguments) {
  return on_store(arguments[0], [&](const Store& store, Transaction& tx) -> Answer {
    return store.scan(tx, arguments[1], arguments[2]);
  });
}

Answer Interpreter::run_sql(Arguments arguments) {
  return in_transaction(
      [&](Transaction& tx) -> Answer { return database(arguments[0]).execute(tx, arguments[1]); });
}

Answer Interpreter::declare(Arguments arguments) {
  check_not_failed();
  const auto intent = parse_enum<sql::Intent>(arguments[1]);
  if (!intent)
    refuse("declare takes read or write after the database, not {}", text::quoted(arguments[1]));
  if (!tx_) refuse("declare lasts until the transaction ends, so it needs begin first");
  database(arguments[0])
      .declare(*tx_, *intent, std::vector<std::string>{arguments.begin() + 2, arguments.end()});
  return {};
}

Answer Interpreter::hold(Arguments arguments) {
  check_not_failed();
  const auto mode = arguments.size() > 1 ? parse_enum<LockMode>(arguments[1]) : LockMode::exclusive;
  if (!mode)
    refuse("a lock's mode is shared, update or exclusive, not {}", text::quoted(arguments[1]));
  if (!tx_) refuse("hold lasts until the transaction ends, so it needs begin first");
  tx_->lock(arguments[0], *mode);
  return {};
}

Lease Interpreter::lease_in(Arguments arguments, const Options& given) const {
  check_not_failed();
  return {arguments[0], given.text("--owner").value_or(owner_)};
}

Answer Interpreter::lock(Arguments arguments) {
  const Options given =
      options_after_key("lock", arguments, {"--max-duration", "--attempts", "--delay", "--owner"});
  LeaseOptions options;
  options = {given.duration("--max-duration").value_or(options.max_duration),
             given.number("--attempts").value_or(options.attempts),
             given.duration("--delay").value_or(options.delay)};
  const Lease wanted = lease_in(arguments, given);
  const LockResult result = tx_ ? leases_.lock(*tx_, wanted.key, wanted.owner, options)
                                : leases_.lock(wanted.key, wanted.owner, options);
  if (!result) raise(not_granted(wanted.key, options));
  return result.lease;
}

Answer Interpreter::renew(Arguments arguments) {
  const Options given = options_after_key("renew", arguments, {"--max-duration", "--owner"});
  return leases_.renew(lease_in(arguments, given),
                       given.duration("--max-duration").value_or(LeaseOptions{}.max_duration));
}

Answer Interpreter::unlock(Arguments arguments) {
  const Lease lease = lease_in(arguments, options_after_key("unlock", arguments, {"--owner"}));
  tx_ ? leases_.unlock(*tx_, lease) : leases_.unlock(lease);
  return {};
}

Answer Interpreter::require(Arguments arguments) {
  const Lease lease = lease_in(arguments, options_after_key("require", arguments, {"--owner"}));
  return in_transaction([&](Transaction& tx) {
    leases_.require(tx, lease);
    return Answer{};
  });
}

Answer Interpreter::outcome(Arguments arguments) {
  check_not_failed();
  const std::optional<TxId> id = TxId::parse(arguments[0]);
  if (!id) refuse("{} is not a transaction id", text::quoted(arguments[0]));
  return client_.outcome(*id);
}

}  // namespace assent::cli
