#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <assent/text.h>

namespace assent::sql {

/// All that a statement returned.
///
/// A cell reads as `bool`, an integer, `double` or `std::string`, or as an optional of one where it
/// may be NULL. A string holds binary data as it is, and any other type as the database spells it.
/// Whatever does not fit the type that is asked for throws `Error`.
class Rows {
 public:
  using Cell = std::optional<std::string>;

  Rows() = default;
  /// `cells` are row by row.
  Rows(std::vector<std::string> columns, std::vector<Cell> cells, std::uint64_t affected)
      : columns_{std::move(columns)}, cells_{std::move(cells)}, affected_{affected} {}

  const std::vector<std::string>& columns() const { return columns_; }
  std::size_t size() const { return columns_.empty() ? 0 : cells_.size() / columns_.size(); }
  bool empty() const { return size() == 0; }

  /// The rows that it inserted, deleted, returned, or matched for an update.
  std::uint64_t affected() const { return affected_; }

  template <class T>
  T get(std::size_t row, std::size_t column) const {
    const Cell& value = cell(row, column);
    if constexpr (requires(T optional) { optional.has_value(); }) {
      return value ? T{get<typename T::value_type>(row, column)} : std::nullopt;
    } else {
      std::optional<T> parsed = value ? parse<T>(*value) : std::nullopt;
      if (!parsed) refuse(row, column);
      return std::move(*parsed);
    }
  }

  template <class T>
  T get(std::size_t row, std::string_view column) const {
    return get<T>(row, index_of(column));
  }

  /// The only cell.
  template <class T>
  T one() const {
    check_shape(1, 1);
    return get<T>(0, 0);
  }

  /// Every row, with one type for each column.
  template <class... T>
  std::vector<std::tuple<T...>> as() const {
    check_shape(size(), sizeof...(T));
    std::vector<std::tuple<T...>> rows;
    rows.reserve(size());
    [&]<std::size_t... column>(std::index_sequence<column...>) {
      for (std::size_t row = 0; row < size(); ++row) rows.emplace_back(get<T>(row, column)...);
    }(std::index_sequence_for<T...>{});
    return rows;
  }

 private:
  template <class T>
  static std::optional<T> parse(const std::string& text) {
    if constexpr (std::same_as<T, bool>) {
      return parse_bool(text);
    } else if constexpr (std::integral<T>) {
      return text::parse_integer<T>(text);
    } else if constexpr (std::same_as<T, double>) {
      return parse_double(text);
    } else {
      static_assert(std::same_as<T, std::string>,
                    "a cell is a bool, an integer, a double or a string");
      return text;
    }
  }

  static std::optional<bool> parse_bool(std::string_view text);
  static std::optional<double> parse_double(std::string_view text);
  const Cell& cell(std::size_t row, std::size_t column) const;
  std::size_t index_of(std::string_view column) const;
  void check_shape(std::size_t rows, std::size_t columns) const;
  [[noreturn]] void refuse(std::size_t row, std::size_t column) const;

  std::vector<std::string> columns_;
  std::vector<Cell> cells_;
  std::uint64_t affected_ = 0;
};

}  // namespace assent::sql
