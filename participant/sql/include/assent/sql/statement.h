#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <assent/errors.h>

namespace assent::sql {

/// Marks a parameter as binary data and not text.
struct Bytes {
  std::string_view data;
};

struct Blob {
  std::string data;
};

/// A parameter: NULL, or a value.
using Value = std::variant<Nothing, bool, std::int64_t, double, std::string, Blob>;

template <class T>
Value to_value(const T& value) {
  if constexpr (std::same_as<T, std::nullopt_t> || std::same_as<T, std::nullptr_t>) {
    return {};
  } else if constexpr (requires { value.has_value(); }) {
    return value.has_value() ? to_value(*value) : Value{};
  } else if constexpr (std::same_as<T, Value> || std::same_as<T, bool>) {
    return value;
  } else if constexpr (std::integral<T>) {
    if (std::in_range<std::int64_t>(value)) return static_cast<std::int64_t>(value);
    return std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    return static_cast<double>(value);
  } else if constexpr (std::same_as<T, Bytes>) {
    return Blob{std::string{value.data}};
  } else {
    static_assert(std::convertible_to<T, std::string_view>,
                  "a parameter is a bool, a number, text, sql::Bytes, or an optional of one");
    return std::string{std::string_view{value}};
  }
}

struct Statement {
  std::string text;
  std::vector<Value> parameters;
};

/// The database refused a statement, and would again. The transaction is aborted, and not retried.
class StatementError : public Error {
 public:
  StatementError(const Failure& failure, std::string sqlstate)
      : Error{failure}, sqlstate_{std::move(sqlstate)} {}

  /// The standard's five characters, such as "23505".
  const std::string& sqlstate() const { return sqlstate_; }

 private:
  std::string sqlstate_;
};

}  // namespace assent::sql
