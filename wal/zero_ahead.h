#pragma once

#include <memory>

#include <rocksdb/file_system.h>

namespace assent::wal {

/// A file system that fills RocksDB's write-ahead files with zeros ahead of the records.
///
/// Syncing a file that has grown must also commit the file system's own journal. Syncing blocks
/// that it already had is one write and a flush: as durable, and about a third quicker.
std::shared_ptr<rocksdb::FileSystem> zeroing_ahead(
    const std::shared_ptr<rocksdb::FileSystem>& beneath);

}  // namespace assent::wal
