#pragma once

#include <chrono>
#include <filesystem>
#include <string>

namespace assent {

struct BackupSummary {
  /// Such as "a coordinator".
  std::string server;
  /// Since 1970.
  std::chrono::microseconds taken_at{};
};

/// Reads all of a backup, and throws `Error` unless it is whole.
BackupSummary verify_backup(const std::filesystem::path& file);

/// Makes a new data directory from a backup. Throws `Error`.
///
/// Its log has a new identity, so it can tell the transactions that it has no record of from its
/// own, and gives out no id again.
BackupSummary restore(const std::filesystem::path& file, const std::filesystem::path& directory);

}  // namespace assent
