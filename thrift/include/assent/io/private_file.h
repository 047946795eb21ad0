#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <assent/result.h>

/// Files that hold secrets.
namespace assent::io {

/// A new file for its owner only, which appears whole and durable or not at all. Throws `Error`.
class PrivateFile {
 public:
  /// Makes the folder too, if need be.
  explicit PrivateFile(std::filesystem::path path);
  PrivateFile(const PrivateFile&) = delete;
  PrivateFile& operator=(const PrivateFile&) = delete;
  ~PrivateFile();

  /// To refuse before the work what `publish` would refuse after it.
  void check_is_new() const;

  void write(std::string_view bytes);

  /// Returns false, and leaves it as it is, if there is a file of that name already.
  [[nodiscard]] bool try_publish();
  void publish();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::string draft_;
  int descriptor_ = -1;
};

/// Refuses a file that every user may read. A group may, which is how services are given secrets.
Result<> check_private(const std::filesystem::path& file);

/// The line in such a file. `remedy` ends the message if it cannot be read.
Result<std::string> read_secret(const std::filesystem::path& file, std::string_view remedy);

}  // namespace assent::io
