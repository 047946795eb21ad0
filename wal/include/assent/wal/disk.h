#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <absl/functional/function_ref.h>

#include <assent/result.h>
#include <assent/status.h>
#include <assent/types.h>

namespace assent::wal {

/// New values by key. An absent value erases the key.
using Changes = std::map<std::string, std::optional<std::string>, std::less<>>;

/// The row in which a replica notes how far it has followed its group.
inline constexpr std::string_view position_key = "copy";

/// Is shown rows in key order, until it returns false.
using Visitor = absl::FunctionRef<bool(std::string_view key, std::string_view value)>;

/// Goes through all the rows that a disk had at one moment. It must not outlive the disk.
class Cursor {
 public:
  virtual ~Cursor() = default;
  virtual std::optional<Row> next() = 0;
};

/// An ordered map that survives crashes. It belongs to one loop's thread.
class Disk {
 public:
  virtual ~Disk() = default;

  /// Writes all of `changes` or none, and calls `done` from the top of the loop once they are
  /// synced. Until then `changes` must be left alone, and no other write may start.
  ///
  /// After a failed write or sync, no one knows whether the changes will be there on reopening.
  /// So there is no error to handle: the process stops, and recovery decides.
  virtual void write(const Changes& changes, Task done) = 0;

  /// Reads may or may not see the write in progress.
  virtual std::optional<std::string> get(std::string_view key) const = 0;
  virtual void scan(std::string_view start, std::string_view stop, Visitor visit) const = 0;
  virtual std::unique_ptr<Cursor> snapshot() const = 0;

  /// Whether another process may take the data over. If one has, no write ends, even of nothing.
  virtual bool is_replicated() const { return false; }
  virtual std::optional<GroupStatus> group() const { return std::nullopt; }
};

/// Shows `visit` the rows of [start, stop) as they would be after `changes`, given a function that
/// scans that range as it is without them.
void scan_through(const Changes& changes, std::string_view start, std::string_view stop,
                  absl::FunctionRef<void(Visitor)> scan_beneath, Visitor visit);

/// Makes `changes` what they come to when `later` follow them.
void overwrite(Changes& changes, Changes later);

/// Eight bytes that sort as the number does.
std::string ordered(std::uint64_t number);
std::uint64_t read_ordered(std::string_view bytes);

}  // namespace assent::wal
