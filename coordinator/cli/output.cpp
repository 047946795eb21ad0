#include "output.h"

#include <fmt/format.h>

#include <assent/text.h>

#include "words.h"

namespace assent::cli {
namespace {

std::string count_of_rows(std::uint64_t count) {
  return fmt::format("({} {})", count, count == 1 ? "row" : "rows");
}

std::string table_as_text(const sql::Rows& rows) {
  if (rows.columns().empty()) return "ok " + count_of_rows(rows.affected());
  std::string text;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < rows.columns().size(); ++column) {
      const auto cell = rows.get<sql::Rows::Cell>(row, column);
      text += (column == 0 ? "" : " ") + (cell ? quote_word(*cell) : "(null)");
    }
    text += '\n';
  }
  return text + count_of_rows(rows.size());
}

void add_table(const sql::Rows& rows, json::object& object) {
  json::array list;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    json::array& cells = list.emplace_back(json::array{}).as_array();
    for (std::size_t column = 0; column < rows.columns().size(); ++column) {
      const auto cell = rows.get<sql::Rows::Cell>(row, column);
      cells.push_back(cell ? from_bytes(*cell) : json::value{});
    }
  }
  object["rows"] = std::move(list);
  json::array& columns = object["columns"].emplace_array();
  for (const std::string& column : rows.columns()) columns.push_back(from_bytes(column));
  object["affected"] = rows.affected();
}

std::string batch_as_text(const Batch& batch) {
  if (!batch) return "(nothing is ready)";
  std::string text = "group " + quote_word(batch.group);
  for (const Message& message : batch.messages) {
    text +=
        fmt::format("\ndialog {}: {}", std::to_underlying(message.dialog),
                    message.kind == MessageKind::data ? fmt::format("message {}", message.sequence)
                                                      : name_of(message.kind));
    if (message.kind == MessageKind::error) text += fmt::format(" {}", message.error_code);
    if (!message.type.empty()) text += " of type " + quote_word(message.type);
    if (message.kind == MessageKind::data || message.kind == MessageKind::error)
      text += ": " + quote_word(message.body);
  }
  return text;
}

void add_batch(const Batch& batch, json::object& object) {
  object["group"] = batch ? from_bytes(batch.group) : json::value{};
  object["state"] = batch.state ? from_bytes(*batch.state) : json::value{};
  json::array& list = object["messages"].emplace_array();
  for (const Message& message : batch.messages) {
    list.push_back(json::object{{"dialog", fmt::to_string(std::to_underlying(message.dialog))},
                                {"group", from_bytes(message.group)},
                                {"sender", message.sender},
                                {"kind", name_of(message.kind)},
                                {"sequence", message.sequence},
                                {"type", from_bytes(message.type)},
                                {"body", from_bytes(message.body)},
                                {"error_code", message.error_code}});
  }
}

}  // namespace

std::string as_text(const Answer& answer) {
  if (const auto* value = std::get_if<Store::Value>(&answer))
    return *value ? quote_word(**value) : "(missing)";
  if (const auto* outcome = std::get_if<Outcome>(&answer)) return name_of(*outcome);
  if (const auto* rows = std::get_if<Store::Rows>(&answer)) {
    std::string text;
    for (const Row& row : *rows)
      text += fmt::format("{} {}\n", quote_word(row.key), quote_word(row.value));
    return text + count_of_rows(rows->size());
  }
  if (const auto* lease = std::get_if<Lease>(&answer))
    return fmt::format("ok (token {})", lease->token);
  if (const auto* dialog = std::get_if<Dialog>(&answer))
    return fmt::format("dialog {} in group {}", std::to_underlying(dialog->id),
                       quote_word(dialog->group));
  if (const auto* batch = std::get_if<Batch>(&answer)) return batch_as_text(*batch);
  if (const auto* table = std::get_if<sql::Rows>(&answer)) return table_as_text(*table);
  if (const auto* instance = std::get_if<Instance>(&answer)) return as_text(*instance);
  if (const auto* started = std::get_if<Started>(&answer))
    return started->is_new ? "ok" : "ok (it had started already)";
  return "ok";
}

std::string as_text(const Failure& failure) {
  return fmt::format("error ({}): {}", name_of(failure.kind), failure.message);
}

std::string as_json(const Result<Answer>& answer) {
  json::object object{{"ok", static_cast<bool>(answer)}};
  if (!answer) {
    object["error"] = name_of(answer.failure().kind);
    object["message"] = text::printable(answer.failure().message);
  } else if (const auto* value = std::get_if<Store::Value>(&*answer)) {
    object["value"] = *value ? from_bytes(**value) : json::value{};
  } else if (const auto* outcome = std::get_if<Outcome>(&*answer)) {
    object["outcome"] = name_of(*outcome);
  } else if (const auto* lease = std::get_if<Lease>(&*answer)) {
    object["token"] = lease->token;
    object["owner"] = from_bytes(lease->owner);
  } else if (const auto* dialog = std::get_if<Dialog>(&*answer)) {
    object["dialog"] = fmt::to_string(std::to_underlying(dialog->id));
    object["group"] = from_bytes(dialog->group);
  } else if (const auto* batch = std::get_if<Batch>(&*answer)) {
    add_batch(*batch, object);
  } else if (const auto* instance = std::get_if<Instance>(&*answer)) {
    for (const auto& field : console::to_full_json(*instance)) object[field.key()] = field.value();
  } else if (const auto* started = std::get_if<Started>(&*answer)) {
    object["is_new"] = started->is_new;
  } else if (const auto* table = std::get_if<sql::Rows>(&*answer)) {
    add_table(*table, object);
  } else if (const auto* rows = std::get_if<Store::Rows>(&*answer)) {
    json::array& list = object["rows"].emplace_array();
    for (const Row& row : *rows)
      list.push_back(json::array{from_bytes(row.key), from_bytes(row.value)});
  }
  return json::serialize(object);
}

Failure not_granted(std::string_view key, const LeaseOptions& options) {
  const std::string tries = options.attempts == 1
                                ? ""
                                : fmt::format(" after {} attempts, {} apart", options.attempts,
                                              text::duration(options.delay));
  return fail(ErrorKind::timeout, "the lease {} is not free{}; see: assent lease list",
              text::quoted(key), tries);
}

}  // namespace assent::cli
