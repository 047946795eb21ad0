#include "output.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <boost/describe/enum_to_string.hpp>
#include <boost/json.hpp>
#include <fmt/format.h>

#include <assent/text.h>

#include "words.h"

namespace assent::cli {
namespace {

namespace json = boost::json;

template <class Enum>
std::string name_of(Enum value) {
  return absl::StrReplaceAll(boost::describe::enum_to_string(value, ""), {{"_", "-"}});
}

/// A JSON string cannot hold bytes that are not UTF-8.
json::value from_bytes(const std::string& bytes) {
  if (text::is_utf8(bytes)) return json::string{bytes};
  return json::object{{"base64", absl::Base64Escape(bytes)}};
}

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
  if (const auto* table = std::get_if<sql::Rows>(&answer)) return table_as_text(*table);
  return "ok";
}

std::string as_text(const Failure& failure) {
  return fmt::format("error ({}): {}", name_of(failure.kind), failure.message);
}

std::string as_text(const std::vector<TxSummary>& transactions) {
  if (transactions.empty()) return "no unfinished transactions";
  const auto line = [](const auto&... cells) {
    return fmt::format(fmt::runtime("{:<34} {:<11} {:<12} {:<24} {}"), cells...);
  };
  const auto names = [](const std::vector<std::string>& list) {
    return list.empty() ? "-" : fmt::format("{}", fmt::join(list, ","));
  };
  std::string text = line("ID", "STATE", "AGE", "PARTICIPANTS", "WAITING FOR");
  for (const TxSummary& tx : transactions) {
    text += '\n' + line(to_string(tx.tx), name_of(tx.phase), text::duration(tx.age),
                        names(tx.participants), names(tx.waiting_for));
  }
  return text;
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
  } else if (const auto* table = std::get_if<sql::Rows>(&*answer)) {
    add_table(*table, object);
  } else if (const auto* rows = std::get_if<Store::Rows>(&*answer)) {
    json::array& list = object["rows"].emplace_array();
    for (const Row& row : *rows)
      list.push_back(json::array{from_bytes(row.key), from_bytes(row.value)});
  }
  return json::serialize(object);
}

std::string as_json(const std::vector<TxSummary>& transactions) {
  json::array list;
  for (const TxSummary& tx : transactions) {
    list.push_back(json::object{{"id", to_string(tx.tx)},
                                {"state", name_of(tx.phase)},
                                {"age_ms", tx.age.count()},
                                {"participants", json::value_from(tx.participants)},
                                {"waiting_for", json::value_from(tx.waiting_for)}});
  }
  return json::serialize(list);
}

std::string as_text(const std::vector<LeaseClaim>& claims) {
  if (claims.empty()) return "no leases";
  const auto line = [](const auto&... cells) {
    return fmt::format(fmt::runtime("{:<24} {:<24} {:<8} {:<10} {}"), cells...);
  };
  std::string text = line("KEY", "OWNER", "ROLE", "TOKEN", "TIME LEFT");
  for (const LeaseClaim& claim : claims) {
    const bool holds = claim.state == LockState::finished;
    text += '\n' + line(quote_word(claim.key), quote_word(claim.owner), holds ? "holder" : "waiter",
                        holds ? std::to_string(claim.token) : "-", text::duration(claim.time_left));
  }
  return text;
}

std::string as_json(const std::vector<LeaseClaim>& claims) {
  json::array list;
  for (const LeaseClaim& claim : claims) {
    list.push_back(
        json::object{{"key", from_bytes(claim.key)},
                     {"owner", from_bytes(claim.owner)},
                     {"state", name_of(claim.state)},
                     {"token", claim.token == 0 ? json::value{} : json::value(claim.token)},
                     {"time_left_ms", claim.time_left.count()}});
  }
  return json::serialize(list);
}

Failure not_granted(std::string_view key, const LeaseOptions& options) {
  const std::string tries = options.attempts == 1
                                ? ""
                                : fmt::format(" after {} attempts, {} apart", options.attempts,
                                              text::duration(options.delay));
  return fail(ErrorKind::timeout, "someone else holds the lease {}{}; see: assent lease list",
              text::quoted(key), tries);
}

}  // namespace assent::cli
