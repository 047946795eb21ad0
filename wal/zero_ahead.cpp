#include "zero_ahead.h"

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

class ZeroedFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  ZeroedFile(std::unique_ptr<rocksdb::FSWritableFile> file, const std::string& path)
      : FSWritableFileOwnerWrapper{std::move(file)}, beside_{path, O_WRONLY} {}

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

class ZeroingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "assent.zero-ahead"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (!status.ok() || !path.ends_with(".log")) return status;
    try {
      *file = std::make_unique<ZeroedFile>(std::move(*file), path);
    } catch (const std::system_error& error) {
      return IOStatus::IOError(error.what());
    }
    return status;
  }
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> zeroing_ahead(
    const std::shared_ptr<rocksdb::FileSystem>& beneath) {
  return std::make_shared<ZeroingFileSystem>(beneath);
}

}  // namespace assent::wal
