#include <cstring>
#include <fstream>

#include <absl/cleanup/cleanup.h>

#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>
#include <assent/limits.h>
#include <assent/restore.h>
#include <assent/text.h>
#include <assent/wal/backups.h>
#include <assent/wal/rocks_disk.h>
#include <assent/wal/stored.h>

#include "header.h"

namespace assent::wal {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t restored_batch_bytes = 4 * limits::mib;

class BackupReader {
 public:
  explicit BackupReader(const fs::path& file)
      : name_{text::quoted(file.string())}, in_{file, std::ios::binary} {
    if (!in_) refuse(std::strerror(errno));
  }

  /// Shows `visit` every row of the log but its header, and returns that.
  Header read(absl::FunctionRef<void(Row)> visit) {
    Header header;
    while (!in_.eof()) {
      for (Row& row : next_rows()) {
        if (row.key == Header::key) {
          header = read_stored<Header>(row.value);
        } else if (row.key != position_key) {
          visit(std::move(row));
        }
      }
    }
    if (!parser_.has_ended()) refuse("it is cut short, or damaged");
    if (header.format != Log::format)
      refuse(fmt::format("its data is in format {}; upgrade Assent", header.format));
    return header;
  }

  std::chrono::microseconds taken_at() const { return parser_.taken_at(); }

 private:
  std::vector<Row> next_rows() {
    std::string piece(limits::mib, '\0');
    if (in_.read(piece.data(), std::ssize(piece)).bad()) refuse(std::strerror(errno));
    piece.resize(static_cast<std::size_t>(in_.gcount()));
    Result<std::vector<Row>> rows = parser_.add(piece);
    if (!rows) refuse(rows.failure().message);
    return std::move(*rows);
  }

  [[noreturn]] void refuse(std::string_view why) const {
    raise(fail(ErrorKind::invalid, "cannot read the backup {}: {}", name_, why));
  }

  std::string name_;
  std::ifstream in_;
  BackupParser parser_;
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
