#pragma once

#include <filesystem>
#include <memory>

#include <assent/io/loop.h>
#include <assent/wal/disk.h>

namespace assent::wal {

/// Opens or creates a data directory, on RocksDB and with a thread of its own for writes.
/// Throws `Error`, and changes nothing, if the directory is in use or has lost a synced write.
std::unique_ptr<Disk> open_rocks_disk(io::Loop& loop, const std::filesystem::path& directory);

/// Whether a server has ever used it.
bool has_data(const std::filesystem::path& directory);

}  // namespace assent::wal
