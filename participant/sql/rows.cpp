#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <assent/errors.h>
#include <assent/sql/rows.h>

namespace assent::sql {

std::optional<bool> Rows::parse_bool(std::string_view text) {
  if (text == "t" || text == "1") return true;
  if (text == "f" || text == "0") return false;
  return std::nullopt;
}

std::optional<double> Rows::parse_double(std::string_view text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || stop != text.end()) return std::nullopt;
  return value;
}

const Rows::Cell& Rows::cell(std::size_t row, std::size_t column) const {
  if (row >= size() || column >= columns_.size()) {
    raise(fail(ErrorKind::invalid,
               "there is no row {}, column {} in {} rows of {} columns; both count from 0", row,
               column, size(), columns_.size()));
  }
  return cells_[row * columns_.size() + column];
}

std::size_t Rows::index_of(std::string_view column) const {
  const auto found = std::ranges::find(columns_, column);
  if (found == columns_.end()) {
    raise(fail(ErrorKind::invalid, "there is no column {}; there are: {}", text::quoted(column),
               text::printable(fmt::to_string(fmt::join(columns_, ", ")))));
  }
  return static_cast<std::size_t>(found - columns_.begin());
}

void Rows::check_shape(std::size_t rows, std::size_t columns) const {
  if (size() == rows && columns_.size() == columns) return;
  raise(fail(ErrorKind::invalid, "expected {} rows of {} columns, and there are {} of {}", rows,
             columns, size(), columns_.size()));
}

void Rows::refuse(std::size_t row, std::size_t column) const {
  const Cell& value = cell(row, column);
  raise(fail(ErrorKind::invalid, "column {} of row {} is {}", text::quoted(columns_[column]), row,
             value ? text::quoted(*value) + ", which does not fit the type asked for"
                   : "NULL; ask for a std::optional"));
}

}  // namespace assent::sql
