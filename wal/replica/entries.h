#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <assent/wal/disk.h>

#include "layout.h"

/// A batch is compressed, and cut into entries that fit in a request to etcd. It counts only once
/// its last entry is written, so one that a leader leaves unfinished is as if never begun.
namespace assent::replica {

struct Batch {
  /// `Position::stamp`, before it and after.
  std::int64_t follows = 0;
  std::int64_t stamp = 0;
  wal::Changes changes;
  /// What it takes in etcd.
  std::int64_t bytes = 0;
};

/// Sets its `bytes`.
std::vector<std::string> to_entries(Batch& batch);

class Assembler {
 public:
  /// Takes entries in order, and gives a batch at its last.
  Result<std::optional<Batch>> add(std::string_view bytes);

 private:
  std::string compressed_;
};

}  // namespace assent::replica
