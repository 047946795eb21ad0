#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <assent/text.h>

namespace assent::cli {

using Cells = std::vector<std::string>;

/// In columns, with no newline at the end. A control character in a cell is shown as its escape.
inline std::string table_of(std::vector<Cells> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (Cells& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (std::ranges::any_of(row[column], absl::ascii_iscntrl))
        row[column] = text::printable(row[column]);
      if (column + 1 < row.size())
        widths[column] = std::max(widths[column], row[column].size() + 2);
    }
  }
  std::string text;
  for (const Cells& row : rows) {
    if (!text.empty()) text += '\n';
    for (std::size_t column = 0; column < row.size(); ++column)
      text += fmt::format("{:<{}}", row[column], widths[column]);
  }
  return text;
}

template <class Item>
std::string joined(const std::vector<Item>& items, std::string_view between = ",") {
  return items.empty() ? "-" : fmt::format("{}", fmt::join(items, between));
}

}  // namespace assent::cli
