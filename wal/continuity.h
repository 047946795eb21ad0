#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include <rocksdb/merge_operator.h>

#include "file.h"

/// Proof that no synced batch has gone missing. RocksDB alone opens happily with a page of its log
/// zeroed or the whole file deleted, and a lost decision would then be presumed an abort.
///
/// Batches are numbered from 1. The chain, inside the database, finds a gap among them. The
/// watermark, beside it, finds a missing end.
namespace assent::wal {

/// The first unbroken run of batch numbers. Each batch merges its own number in.
struct Chain {
  static constexpr std::string_view key = "chain";

  std::uint64_t first = 1;
  std::uint64_t last = 0;
  /// Later batches exist, after a gap.
  bool broken = false;

  static Chain decode(std::string_view bytes);
  std::string encode() const;
  static std::shared_ptr<rocksdb::MergeOperator> merge_operator();
};

/// A file with the number of a batch that is known to be synced. It is exact after the death of a
/// process, and may lag after a loss of power.
class Watermark {
 public:
  static constexpr std::string_view file_name = "watermark";

  /// Creates the file if there is none. Throws if it is unreadable.
  explicit Watermark(const std::filesystem::path& directory);

  std::uint64_t batch() const { return batch_; }
  void raise_to(std::uint64_t batch);

 private:
  File file_;
  std::uint64_t batch_ = 0;
  std::chrono::steady_clock::time_point next_sync_;
};

}  // namespace assent::wal
