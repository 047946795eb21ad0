#include "quick_sync.h"

#include <assent/limits.h>

#include "file.h"

namespace assent::wal {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::size_t stretch_bytes = 512 * limits::kib;
/// Large batches gain less from the cheaper sync than they lose by writing each block twice.
constexpr std::size_t small_batch_bytes = 128 * limits::kib;

class QuickFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  QuickFile(std::unique_ptr<rocksdb::FSWritableFile> file, const std::string& path)
      : FSWritableFileOwnerWrapper{std::move(file)}, beside_{path, O_WRONLY} {}

  IOStatus Flush(const IOOptions& options, IODebugContext* debug) override {
    IOStatus status = target()->Flush(options, debug);
    beside_.start_writing_back();
    return status;
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const std::size_t end = GetFileSize(options, debug);
    const std::size_t batch_bytes = end - std::exchange(synced_to_, end);
    if (end > zeroed_to_ && batch_bytes <= small_batch_bytes) {
      static const std::string zeros(stretch_bytes, '\0');
      try {
        beside_.write_at(end, zeros);
      } catch (const std::system_error& error) {
        return IOStatus::IOError(error.what());
      }
      zeroed_to_ = end + stretch_bytes;
    }
    return target()->Sync(options, debug);
  }

 private:
  File beside_;
  std::size_t synced_to_ = 0;
  std::size_t zeroed_to_ = 0;
};

class QuickFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "assent.quick-sync"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (!status.ok() || !path.ends_with(".log")) return status;
    try {
      *file = std::make_unique<QuickFile>(std::move(*file), path);
    } catch (const std::system_error& error) {
      return IOStatus::IOError(error.what());
    }
    return status;
  }
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> with_quick_syncs(
    const std::shared_ptr<rocksdb::FileSystem>& beneath) {
  return std::make_shared<QuickFileSystem>(beneath);
}

}  // namespace assent::wal
