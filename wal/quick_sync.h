#pragma once

#include <memory>

#include <rocksdb/file_system.h>

namespace assent::wal {

/// A file system on which syncs of RocksDB's write-ahead files are as durable, and quicker.
///
/// It fills them with zeros ahead of the records. Syncing a file that has grown must also commit
/// the file system's own journal, and syncing blocks that it already had takes a third less time.
/// And it starts each record on its way to the disk as soon as it is written.
std::shared_ptr<rocksdb::FileSystem> with_quick_syncs(
    const std::shared_ptr<rocksdb::FileSystem>& beneath);

}  // namespace assent::wal
