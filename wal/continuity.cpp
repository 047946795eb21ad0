#include "continuity.h"

#include <fcntl.h>
#include <stdexcept>

#include <assent/wal/disk.h>

namespace assent::wal {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t number_bytes = sizeof(std::uint64_t);
constexpr std::chrono::seconds watermark_sync_interval{1};

class JoinChains final : public rocksdb::AssociativeMergeOperator {
 public:
  const char* Name() const override { return "assent.chain"; }

  bool Merge(const rocksdb::Slice& /*key*/, const rocksdb::Slice* existing,
             const rocksdb::Slice& value, std::string* merged,
             rocksdb::Logger* /*logger*/) const override {
    const Chain later = Chain::decode(value.ToStringView());
    Chain chain = existing == nullptr ? later : Chain::decode(existing->ToStringView());
    if (existing != nullptr && !chain.broken) {
      const bool follows = later.first == chain.last + 1;
      chain = {chain.first, follows ? later.last : chain.last, !follows || later.broken};
    }
    *merged = chain.encode();
    return true;
  }
};

/// The number and its complement, so that damage to either shows.
std::string encode_watermark(std::uint64_t batch) {
  return ordered(batch) + ordered(~batch);
}

File open_or_create_watermark(const fs::path& directory) {
  const fs::path path = directory / Watermark::file_name;
  if (!fs::exists(path)) {
    const fs::path draft = fs::path{path} += ".new";
    const File file{draft, O_WRONLY | O_CREAT};
    file.write_at(0, encode_watermark(0));
    file.sync();
    fs::rename(draft, path);
    File{directory, O_RDONLY}.sync();
  }
  return File{path, O_RDWR};
}

}  // namespace

Chain Chain::decode(std::string_view bytes) {
  return {read_ordered(bytes), read_ordered(bytes.substr(number_bytes)), bytes.back() != '\0'};
}

std::string Chain::encode() const {
  return ordered(first) + ordered(last) + (broken ? '\1' : '\0');
}

std::shared_ptr<rocksdb::MergeOperator> Chain::merge_operator() {
  return std::make_shared<JoinChains>();
}

Watermark::Watermark(const fs::path& directory) : file_{open_or_create_watermark(directory)} {
  const std::string bytes = file_.read(2 * number_bytes);
  if (bytes.size() >= number_bytes) batch_ = read_ordered(bytes);
  if (bytes != encode_watermark(batch_)) throw std::runtime_error{"its watermark file is damaged"};
}

void Watermark::raise_to(std::uint64_t batch) {
  batch_ = batch;
  file_.write_at(0, encode_watermark(batch));
  if (std::chrono::steady_clock::now() < next_sync_) return;
  file_.sync();
  next_sync_ = std::chrono::steady_clock::now() + watermark_sync_interval;
}

}  // namespace assent::wal
