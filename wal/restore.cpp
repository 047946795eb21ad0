#include <cstring>
#include <fstream>

#include <absl/cleanup/cleanup.h>

#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>
#include <assent/limits.h>
#include <assent/restore.h>
#include <assent/rpc/credential.h>
#include <assent/text.h>
#include <assent/wal/log.h>
#include <assent/wal/rocks_disk.h>
#include <assent/wal/stored.h>

#include "backup_format.h"
#include "header.h"

namespace assent::wal {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t restored_batch_bytes = 4 * limits::mib;

class BackupReader {
 public:
  explicit BackupReader(const fs::path& file) : name_{text::quoted(file.string())} {
    std::error_code error;
    left_ = fs::file_size(file, error);
    in_.open(file, std::ios::binary);
    if (error || !in_) refuse(error ? error.message() : std::strerror(errno));
    if (left_ < backup_first_line.size() || take(backup_first_line.size()) != backup_first_line)
      refuse("it is not a backup that this release can read");
  }

  /// Shows `visit` every row but the header, and returns that.
  Header read(absl::FunctionRef<void(Row)> visit) {
    Header header;
    for (BackupBlock block{-1}; !block.is_last;) {
      block = take_block(block.number + 1);
      taken_at_ = block.taken_at;
      for (Row& row : block.rows) {
        if (row.key == Header::key) {
          header = read_stored<Header>(row.value);
        } else {
          visit(std::move(row));
        }
      }
    }
    if (left_ > 0) refuse("something follows its end");
    if (header.format != Log::format)
      refuse(fmt::format("its data is in format {}; upgrade Assent", header.format));
    return header;
  }

  std::chrono::microseconds taken_at() const { return taken_at_; }

 private:
  BackupBlock take_block(std::int64_t number) {
    const std::string bytes = take(read_ordered(take(sizeof(std::uint64_t))));
    const std::string sum = rpc::sha256(bytes);
    Result<BackupBlock> block =
        take(sum.size()) == sum ? rpc::decode<BackupBlock>(bytes) : Failure{};
    if (!block || block->number != number) refuse(fmt::format("block {} is damaged", number));
    return std::move(*block);
  }

  std::string take(std::uint64_t size) {
    if (size > left_) refuse("it is cut short, or damaged");
    left_ -= size;
    std::string bytes(size, '\0');
    if (!in_.read(bytes.data(), std::ssize(bytes))) refuse(std::strerror(errno));
    return bytes;
  }

  [[noreturn]] void refuse(std::string_view why) const {
    raise(fail(ErrorKind::invalid, "cannot read the backup {}: {}", name_, why));
  }

  std::string name_;
  std::ifstream in_;
  std::uint64_t left_ = 0;
  std::chrono::microseconds taken_at_{};
};

void fill(io::Loop& loop, Disk& disk, const fs::path& file) {
  Changes batch{{std::string{Header::key}, rpc::encode(Header{Log::format, {}, {}, {}, true})}};
  std::size_t bytes = 0;
  const auto write = [&] {
    std::ignore = io::wait_for<Nothing>(loop, [&](Callback<> done) {
      disk.write(batch, [done = std::move(done)]() mutable { done({}); });
    });
    batch.clear();
    bytes = 0;
  };
  Header header = BackupReader{file}.read([&](Row row) {
    bytes += row.key.size() + row.value.size() + sizeof(Changes::value_type);
    batch.emplace_hint(batch.end(), std::move(row.key), std::move(row.value));
    if (bytes >= restored_batch_bytes) write();
  });
  io::run_on(loop, [&] { header.identity = new_identity(loop); });
  header.restored_at = loop.time_of_day();
  batch[std::string{Header::key}] = rpc::encode(header);
  write();
}

}  // namespace
}  // namespace assent::wal

namespace assent {

BackupSummary verify_backup(const std::filesystem::path& file) {
  wal::BackupReader reader{file};
  std::string server = reader.read([](const Row&) {}).owner;
  return {std::move(server), reader.taken_at()};
}

BackupSummary restore(const std::filesystem::path& file, const std::filesystem::path& directory) {
  BackupSummary summary = verify_backup(file);
  const std::shared_ptr<io::Loop> loop = io::start_loop("assent-restore");
  if (loop->time_of_day() <= summary.taken_at) {
    raise({ErrorKind::invalid,
           "this machine's clock is behind the time of the backup, and new fencing tokens start "
           "from it; set the clock"});
  }
  if (directory.empty() || wal::has_data(directory)) {
    raise(fail(ErrorKind::invalid, "{} is not a new data directory; name another (--data)",
               text::quoted(directory.string())));
  }
  std::unique_ptr<wal::Disk> disk;
  io::run_on(*loop, [&] { disk = wal::open_rocks_disk(*loop, directory); });
  const absl::Cleanup close = [&] { io::run_on(*loop, [&] { disk.reset(); }); };
  wal::fill(*loop, *disk, file);
  return summary;
}

}  // namespace assent
