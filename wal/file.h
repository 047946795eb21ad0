#pragma once

#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <string>
#include <string_view>
#include <sys/file.h>
#include <system_error>
#include <unistd.h>

namespace assent::wal {

/// An open file or directory. Every method throws `std::system_error` if it fails.
class File {
 public:
  File(const std::filesystem::path& path, int flags)
      : name_{path.filename()}, descriptor_{open(path.c_str(), flags | O_CLOEXEC, 0600)} {
    check(descriptor_ >= 0);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  std::string read(std::size_t at_most) const {
    std::string bytes(at_most, '\0');
    const ssize_t size = pread(descriptor_, bytes.data(), at_most, 0);
    check(size >= 0);
    bytes.resize(static_cast<std::size_t>(size));
    return bytes;
  }

  void write_at(std::size_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t size =
          pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
      check(size > 0);
      bytes.remove_prefix(static_cast<std::size_t>(size));
      offset += static_cast<std::size_t>(size);
    }
  }

  /// Only a hint, which never fails. A `sync` must still follow.
  void start_writing_back() const { sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

  void sync() const { check(fsync(descriptor_) == 0); }

  /// Takes a lock that lasts until the file is closed, unless someone else has it.
  bool try_lock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

 private:
  void check(bool succeeded) const {
    if (!succeeded) throw std::system_error{errno, std::generic_category(), name_};
  }

  std::string name_;
  int descriptor_;
};

}  // namespace assent::wal
