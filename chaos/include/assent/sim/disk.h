#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include <assent/sim/world.h>
#include <assent/wal/disk.h>

namespace assent::sim {

/// What a machine's disk holds, through crashes.
struct Storage {
  std::map<std::string, std::string, std::less<>> rows;
  std::size_t syncs = 0;
  Duration sync_time = std::chrono::milliseconds{1};
  /// Whether a write that is not yet synced will turn out to have reached the disk, in a crash.
  bool keeps_unsynced = false;
  bool is_syncing = false;
  /// A sabotage: a crash undoes the last few writes, though their syncs returned.
  bool lies_about_syncs = false;

  /// The size of the rows whose keys start with `prefix`.
  std::size_t bytes_under(std::string_view prefix) const;
};

std::unique_ptr<wal::Disk> open_disk(World& world, Machine& machine, Storage& storage);

}  // namespace assent::sim
