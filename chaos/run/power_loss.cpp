// Preloaded into a server, this puts a file system under its RocksDB that keeps every write in
// memory until it is synced. Killing the process then loses what a loss of power would, which kill
// -9 alone does not. With $ASSENT_CHAOS_LYING_DISK set, it does not even honour syncs of the
// write-ahead file.

#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <utility>

#include <rocksdb/file_system.h>

namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class VolatileFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  VolatileFile(std::unique_ptr<rocksdb::FSWritableFile> file, bool lies)
      : FSWritableFileOwnerWrapper{std::move(file)}, lies_{lies} {}

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& /*options*/,
                  IODebugContext* /*debug*/) override {
    unsynced_.append(data.data(), data.size());
    return IOStatus::OK();
  }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*checksum*/,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }

  std::uint64_t GetFileSize(const IOOptions& options, IODebugContext* debug) override {
    return target()->GetFileSize(options, debug) + unsynced_.size();
  }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    return lies_ ? IOStatus::OK() : store(options, debug);
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

  IOStatus Close(const IOOptions& options, IODebugContext* debug) override {
    const IOStatus status = store(options, debug);
    return status.ok() ? target()->Close(options, debug) : status;
  }

 private:
  /// In two halves, with a sync after each, so that a kill often leaves a torn record.
  IOStatus store(const IOOptions& options, IODebugContext* debug) {
    const std::string bytes = std::exchange(unsynced_, {});
    const std::string_view all = bytes;
    for (const std::string_view half :
         {all.substr(0, all.size() / 2), all.substr(all.size() / 2)}) {
      IOStatus status = target()->Append(half, options, debug);
      if (status.ok()) status = target()->Sync(options, debug);
      if (!status.ok()) return status;
    }
    return IOStatus::OK();
  }

  std::string unsynced_;
  bool lies_;
};

class VolatileFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "assent.power-loss"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    const bool lies = path.ends_with(".log") && std::getenv("ASSENT_CHAOS_LYING_DISK") != nullptr;
    if (status.ok()) *file = std::make_unique<VolatileFile>(std::move(*file), lies);
    return status;
  }
};

}  // namespace

/// Stands in for RocksDB's own, which is the next one with this symbol.
std::shared_ptr<rocksdb::FileSystem> rocksdb::FileSystem::Default() {
  using Function = std::shared_ptr<FileSystem> (*)();
  static const auto* const instance =
      new std::shared_ptr<FileSystem>{std::make_shared<VolatileFileSystem>(
          reinterpret_cast<Function>(dlsym(RTLD_NEXT, "_ZN7rocksdb10FileSystem7DefaultEv"))())};
  return *instance;
}
