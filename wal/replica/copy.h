#pragma once

#include <memory>
#include <optional>
#include <string>

#include <assent/io/loop.h>
#include <assent/wal/disk.h>

#include "layout.h"

namespace assent::replica {

/// A node's own data, and how far along the group's log that is. The two change together.
class Copy {
 public:
  /// The entry of one that is being replaced, and is of no use until that ends.
  static constexpr std::int64_t incomplete = -1;

  Copy(io::Loop& loop, std::unique_ptr<wal::Disk> disk);

  const wal::Disk& disk() const { return *disk_; }

  /// Of what is durable. Nothing, if it has never been in a group.
  const std::optional<Position>& position() const { return position_; }
  bool is_whole() const { return !position_ || position_->entry != incomplete; }

  /// One at a time. It goes on whatever becomes of its caller.
  void write(wal::Changes changes, const std::optional<Position>& position, Task done);
  std::optional<Instant> writing_since() const { return writing_since_; }

 private:
  io::Loop& loop_;
  std::optional<Position> position_;
  std::optional<Instant> writing_since_;
  wal::Changes writing_;
  std::unique_ptr<wal::Disk> disk_;  // After `writing_`, which it reads until it is destroyed.
};

}  // namespace assent::replica
