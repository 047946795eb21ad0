assent_library(wal
  backups.cpp clock.cpp continuity.cpp disk.cpp journal.cpp log.cpp node.cpp restore.cpp
  quick_sync.cpp rocks_disk.cpp running.cpp)
target_link_libraries(assent_wal PUBLIC Assent::thrift PRIVATE RocksDB::rocksdb-shared)

add_subdirectory(replica)
