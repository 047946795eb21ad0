#include "interpreter.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include <assent/limits.h>
#include <assent/rpc/messages.h>
#include <assent/text.h>

#include "options.h"
#include "words.h"

namespace assent::cli {
namespace {

ScopeOptions parse_begin(std::span<const std::string> arguments) {
  const Options given{"begin", arguments, {"--timeout", "--lock-timeout", "--traceparent"}};
  ScopeOptions options;
  options.timeout = given.duration("--timeout").value_or(options.timeout);
  options.lock_timeout = given.duration("--lock-timeout");
  const std::optional<std::string> traceparent = given.text("--traceparent");
  options.trace = trace_in(traceparent);
  if (traceparent && !options.trace)
    refuse("{} is not a W3C traceparent", text::quoted(*traceparent));
  for (const std::string& word : given.words()) {
    const auto level = parse_enum<Isolation>(word);
    if (!level || std::exchange(options.isolation, level))
      refuse("begin takes one of read-committed, repeatable-read and serializable; not {}",
             text::quoted(word));
  }
  value_or_raise(rpc::check_timeout(std::chrono::ceil<rpc::milliseconds>(options.timeout)));
  return options;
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
  static constexpr std::array<Command, 28> table{{
      {"begin", "[LEVEL] [--timeout 5s] [--lock-timeout 1s] [--traceparent HEADER]",
       "start a transaction", 0, 7, &Interpreter::begin},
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
      {"queue", "create NAME [--max-messages N] [--max-bytes N]", "make a queue", 2, 6,
       &Interpreter::queue},
      {"dialog", "FROM TO [--group ID | --related DIALOG] [--priority 5] [--lifetime 1h]",
       "begin a dialog", 2, 10, &Interpreter::dialog},
      {"send", "DIALOG BODY [--type TYPE]", "send a message", 2, 4, &Interpreter::send},
      {"receive", "QUEUE [--max 100] [--wait 1s] [--group ID | --dialog DIALOG]",
       "take one group's messages", 1, 9, &Interpreter::receive},
      {"next-group", "QUEUE [--wait 1s]", "lock the next group that is ready", 1, 3,
       &Interpreter::next_group},
      {"end", "DIALOG [error CODE TEXT | clean-up]", "end this side of a dialog", 1, 4,
       &Interpreter::end},
      {"move", "DIALOG GROUP", "move a dialog to another group", 2, 2, &Interpreter::move},
      {"timer", "DIALOG DURATION|off", "set this side's timer", 2, 2, &Interpreter::timer},
      {"state", "get|set|delete QUEUE GROUP [VALUE]", "use a group's state", 3, 4,
       &Interpreter::state},
      {"start", "ORCHESTRATION ID [STATE]", "start an instance; the state is JSON", 2, 3,
       &Interpreter::start},
      {"await", "ORCHESTRATION ID [--wait 1m]", "wait until it ends or is suspended", 2, 4,
       &Interpreter::await},
      {"publish", "ORCHESTRATION TYPE KEY BODY", "give an event to the instance that waits for it",
       4, 4, &Interpreter::publish},
      {"outcome", "ID", "ask how a transaction ended", 1, 1, &Interpreter::outcome},
  }};
  return table;
}

std::string Interpreter::help() {
  std::string text;
  for (const Command& command : commands()) {
    text += fmt::format("{:<44}  {}\n", fmt::format("{} {}", command.name, command.usage),
                        command.summary);
  }
  return text +
         "LEVEL is read-committed, repeatable-read or serializable.\n"
         "A lease belongs to this shell, unless its commands are given --owner NAME.\n"
         "Outside begin, each command is its own transaction. Quote as in a Unix shell.";
}

std::optional<Result<Answer>> Interpreter::run(std::string_view line) {
  std::string name;
  try {
    const std::vector<std::string> start = value_or_raise(split_words(line, 1));
    if (start.empty()) return std::nullopt;
    name = absl::AsciiStrToLower(start.front());
    return dispatch(value_or_raise(name == "sql" ? split_words(line, 2) : split_words(line)));
  } catch (const Error& error) {
    // Or the commands that were meant for a `begin`, however spelt, would each commit alone.
    const bool may_be_begin =
        name == "begin" || !std::ranges::contains(commands(), name, &Command::name);
    if (may_be_begin && !is_in_transaction() &&
        (is_unattended_ || error.kind() != ErrorKind::invalid)) {
      failure_ = error.what();
      failed_to_begin_ = true;
    }
    if (tx_) {
      failure_ = error.what();
      tx_->abort(error.what());
    }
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

Answer Interpreter::in_transaction(absl::FunctionRef<Answer(Transaction&)> operation,
                                   Duration wait) {
  check_not_failed();
  const Duration timeout = std::min<Duration>(ScopeOptions{}.timeout + wait, limits::timeout);
  return tx_ ? operation(*tx_) : client_.atomically(operation, {.timeout = timeout, .retries = 0});
}

Answer Interpreter::perform(absl::FunctionRef<void(Transaction&)> operation) {
  return in_transaction([&](Transaction& tx) {
    operation(tx);
    return Answer{};
  });
}

Answer Interpreter::begin(Arguments arguments) {
  const ScopeOptions options = parse_begin(arguments);
  if (std::exchange(failed_to_begin_, false)) failure_.reset();
  check_not_failed();
  if (tx_) refuse("transactions do not nest");
  tx_.emplace(client_.begin(options));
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
  if (tx_) tx_->abort();
  tx_.reset();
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

Answer Interpreter::outcome(Arguments arguments) {
  check_not_failed();
  return client_.outcome(console::parse_id(arguments[0]));
}

}  // namespace assent::cli
