#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include <assent/types.h>

/// A backup file is its first line and then blocks, each as its length, itself and its SHA-256.
namespace assent::wal {

inline constexpr std::string_view backup_first_line = "assent backup 1\n";

struct BackupBlock {
  /// From zero.
  std::int64_t number = 0;
  /// Since 1970.
  std::chrono::microseconds taken_at{};
  std::vector<Row> rows;
  bool is_last = false;
};
BOOST_DESCRIBE_STRUCT(BackupBlock, (), (number, taken_at, rows, is_last))

}  // namespace assent::wal
