// The shell's commands for stores and databases.

#include <assent/text.h>

#include "interpreter.h"
#include "options.h"

namespace assent::cli {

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

}  // namespace assent::cli
