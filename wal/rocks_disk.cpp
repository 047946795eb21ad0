#include <array>
#include <cstdio>

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <assent/errors.h>
#include <assent/limits.h>
#include <assent/logging.h>
#include <assent/text.h>
#include <assent/wal/rocks_disk.h>

#include "continuity.h"
#include "quick_sync.h"

namespace assent::wal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view restore_advice = "; restore it from a backup";

void check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error{status.ToString()};
}

void check_read(const rocksdb::Status& status) {
  if (!status.ok()) logging::stop_process("cannot read the data directory: " + status.ToString());
}

/// In place of a file of RocksDB's own, on which it fails an assertion when the disk is full.
class ToOurLog final : public rocksdb::Logger {
 public:
  ToOurLog() : Logger{rocksdb::ERROR_LEVEL} {}

  void LogHeader(const char* /*format*/, va_list /*arguments*/) override {}

  using Logger::Logv;
  [[gnu::format(printf, 2, 0)]] void Logv(const char* format, va_list arguments) override {
    std::array<char, limits::kib> line{};
    std::vsnprintf(line.data(), line.size(), format, arguments);
    logging::warn("RocksDB: {}", text::printable(line.data()));
  }
};

rocksdb::Options tuned_options(rocksdb::Env& env) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(192 * limits::mib, 2);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;

  rocksdb::Options options;
  options.env = &env;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.merge_operator = Chain::merge_operator();
  // Recover every intact batch, and let the chain judge. The stricter modes either drop what
  // follows the damage in silence, or refuse the torn last write that a loss of power leaves.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  options.allow_fallocate = false;
  options.allow_concurrent_memtable_write = false;
  // A small memtable stays in the processor's cache. Four are flushed together.
  options.write_buffer_size = 4 * limits::mib;
  options.min_write_buffer_number_to_merge = 4;
  options.max_write_buffer_number = 12;
  // A batch is in order, so the search for each key's place starts from that of the one before.
  options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewCappedPrefixTransform(2));
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  // Each flush spans every table, so each compaction of them rewrites the whole level beneath.
  options.level0_file_num_compaction_trigger = 10;
  options.level0_slowdown_writes_trigger = 30;
  options.max_bytes_for_level_base = 64 * limits::mib;
  options.max_manifest_file_size = 4 * limits::mib;
  options.max_file_opening_threads = 1;
  options.info_log = std::make_shared<ToOurLog>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

/// Makes the directory if need be, and keeps every other process out of it.
std::unique_ptr<File> occupy(const fs::path& directory) {
  if (fs::create_directories(directory)) File{directory / "..", O_RDONLY}.sync();
  // One that is shared, or is someone else's, is left as it is. What goes in it is still private.
  if (std::error_code ignored; fs::is_empty(directory))
    fs::permissions(directory, fs::perms::owner_all, ignored);
  auto file = std::make_unique<File>(directory, O_RDONLY | O_DIRECTORY);
  if (!file->try_lock()) throw std::runtime_error{"it is in use by another server (--data)"};
  if (fs::exists(directory / "db") && !fs::exists(directory / Watermark::file_name)) {
    throw std::runtime_error{fmt::format("its watermark file is missing{}", restore_advice)};
  }
  return file;
}

/// `open` is one of RocksDB's functions, whose last parameter has changed with its releases.
template <class Open>
std::unique_ptr<rocksdb::DB> opened_by(Open open) {
  std::conditional_t<ROCKSDB_MAJOR >= 10, std::unique_ptr<rocksdb::DB>, rocksdb::DB*> db{};
  check(open(&db));
  return std::unique_ptr<rocksdb::DB>{std::exchange(db, nullptr)};
}

/// Returns the number of the last batch. Opens the database read-only, because an ordinary open
/// rewrites the log, and damaged files may still be of use to someone.
std::uint64_t verify(const rocksdb::Options& options, const fs::path& path, std::uint64_t synced) {
  Chain chain;
  if (fs::exists(path / "CURRENT")) {
    const auto db =
        opened_by([&](auto* out) { return rocksdb::DB::OpenForReadOnly(options, path, out); });
    std::string bytes;
    if (const auto status = db->Get({}, Chain::key, &bytes); !status.IsNotFound()) {
      check(status);
      chain = Chain::decode(bytes);
    }
  }
  if (chain.first != 1 || chain.broken || chain.last < synced) {
    throw std::runtime_error{fmt::format("its log is damaged: synced batch {} is missing{}",
                                         chain.first == 1 ? chain.last + 1 : 1, restore_advice)};
  }
  return chain.last;
}

/// An iterator sees the database as it was when it was made.
class RocksCursor final : public Cursor {
 public:
  explicit RocksCursor(rocksdb::DB& db) {
    rocksdb::ReadOptions options;
    options.fill_cache = false;
    row_.reset(db.NewIterator(options));
    row_->SeekToFirst();
  }

  std::optional<Row> next() override {
    if (row_->Valid() && row_->key().ToStringView() == Chain::key) row_->Next();
    check_read(row_->status());
    if (!row_->Valid()) return std::nullopt;
    Row row{row_->key().ToString(), row_->value().ToString()};
    row_->Next();
    return row;
  }

 private:
  std::unique_ptr<rocksdb::Iterator> row_;
};

class RocksDisk final : public Disk {
 public:
  RocksDisk(io::Loop& loop, const fs::path& directory)
      : loop_{loop}, occupancy_{occupy(directory)}, watermark_{directory} {
    rocksdb::Options options = tuned_options(*env_);
    last_batch_ = verify(options, directory / "db", watermark_.batch());

    // Opening flushes what it recovers, so a batch that was written and never synced is durable
    // before anyone acts on it.
    options.create_if_missing = true;
    fs::create_directory(directory / "db");
    fs::permissions(directory / "db", fs::perms::owner_all);
    db_ = opened_by([&](auto* out) { return rocksdb::DB::Open(options, directory / "db", out); });
    occupancy_->sync();
    writer_ = loop.start_worker("assent-log");
  }

  void write(const Changes& changes, Task done) override {
    writer_->run([this, &changes, done = lifetime_.guard(std::move(done))]() mutable {
      try {
        write_and_sync(changes);
      } catch (const std::exception& error) {
        logging::stop_process(fmt::format(
            "cannot write the log: {}; mend the disk and restart to recover", error.what()));
      }
      loop_.post(std::move(done));
    });
  }

  std::optional<std::string> get(std::string_view key) const override {
    std::string value;
    const rocksdb::Status status = db_->Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    check_read(status);
    return value;
  }

  void scan(std::string_view start, std::string_view stop, Visitor visit) const override {
    const rocksdb::Slice bound{stop};
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &bound;
    const std::unique_ptr<rocksdb::Iterator> row{db_->NewIterator(options)};
    row->Seek(start);
    while (row->Valid() && visit(row->key().ToStringView(), row->value().ToStringView())) {
      row->Next();
    }
    check_read(row->status());
  }

  std::unique_ptr<Cursor> snapshot() const override { return std::make_unique<RocksCursor>(*db_); }

 private:
  void write_and_sync(const Changes& changes) {
    const std::uint64_t number = ++last_batch_;
    rocksdb::WriteBatch batch;
    check(batch.Merge(Chain::key, Chain{number, number}.encode()));
    for (const auto& [key, value] : changes) {
      check(value ? batch.Put(key, *value) : batch.Delete(key));
    }
    // In two steps, so that the disk works while the memtable takes the batch in.
    check(db_->Write({}, &batch));
    check(db_->SyncWAL());
    watermark_.raise_to(number);
  }

  io::Loop& loop_;
  std::unique_ptr<File> occupancy_;
  Watermark watermark_;
  std::unique_ptr<rocksdb::Env> env_ =
      rocksdb::NewCompositeEnv(with_quick_syncs(rocksdb::FileSystem::Default()));
  std::unique_ptr<rocksdb::DB> db_;
  std::uint64_t last_batch_ = 0;
  io::Lifetime lifetime_;
  std::unique_ptr<io::Worker> writer_;
};

}  // namespace

std::unique_ptr<Disk> open_rocks_disk(io::Loop& loop, const fs::path& directory) {
  try {
    return std::make_unique<RocksDisk>(loop, directory);
  } catch (const std::runtime_error& error) {
    raise(fail(ErrorKind::invalid, "cannot open the data directory {}: {}",
               text::quoted(directory.string()), error.what()));
  }
}

bool has_data(const fs::path& directory) {
  return fs::exists(directory / "db") || fs::exists(directory / Watermark::file_name);
}

}  // namespace assent::wal
