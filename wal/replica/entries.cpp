#include "entries.h"

#include <zstd.h>

#include <assent/limits.h>
#include <assent/logging.h>
#include <assent/rpc/codec.h>

namespace assent::replica {
namespace {

/// Far under etcd's limit of 1.5 MiB, so that none holds up a pulse for long.
constexpr std::size_t entry_bytes = 256 * limits::kib;
/// Stands for the key and the rest of what etcd keeps with each.
constexpr std::size_t entry_overhead = 100;
constexpr int fastest_level = 1;

struct Entry {
  bool is_first = false;
  bool is_last = false;
  std::string piece;
};
BOOST_DESCRIBE_STRUCT(Entry, (), (is_first, is_last, piece))

struct Change {
  std::string key;
  std::optional<std::string> value;
};
BOOST_DESCRIBE_STRUCT(Change, (), (key, value))

struct StoredBatch {
  std::int64_t follows = 0;
  std::int64_t stamp = 0;
  std::vector<Change> changes;
};
BOOST_DESCRIBE_STRUCT(StoredBatch, (), (follows, stamp, changes))

std::int64_t size_in_etcd(const std::string& compressed) {
  return static_cast<std::int64_t>(compressed.size() + entry_overhead);
}

std::string compress(const std::string& plain) {
  std::string compressed(ZSTD_compressBound(plain.size()), '\0');
  const std::size_t size = ZSTD_compress(compressed.data(), compressed.size(), plain.data(),
                                         plain.size(), fastest_level);
  invariant(ZSTD_isError(size) == 0, "a batch can be compressed");
  compressed.resize(size);
  return compressed;
}

Result<StoredBatch> expand(const std::string& compressed) {
  const unsigned long long size = ZSTD_getFrameContentSize(compressed.data(), compressed.size());
  if (size >= ZSTD_CONTENTSIZE_ERROR) return Failure{ErrorKind::invalid, "it is not compressed"};
  std::string plain(size, '\0');
  const std::size_t got =
      ZSTD_decompress(plain.data(), plain.size(), compressed.data(), compressed.size());
  if (got != size) return Failure{ErrorKind::invalid, ZSTD_getErrorName(got)};
  return rpc::decode<StoredBatch>(plain);
}

}  // namespace

std::vector<std::string> to_entries(Batch& batch) {
  StoredBatch stored{batch.follows, batch.stamp};
  stored.changes.reserve(batch.changes.size());
  for (const auto& [key, value] : batch.changes) stored.changes.push_back({key, value});
  const std::string compressed = compress(rpc::encode(std::exchange(stored, {})));
  batch.bytes = size_in_etcd(compressed);

  std::vector<std::string> entries;
  for (std::size_t start = 0; start < compressed.size(); start += entry_bytes) {
    entries.push_back(rpc::encode(Entry{start == 0, start + entry_bytes >= compressed.size(),
                                        compressed.substr(start, entry_bytes)}));
  }
  return entries;
}

Result<std::optional<Batch>> Assembler::add(std::string_view bytes) {
  const Result<Entry> entry = rpc::decode<Entry>(bytes);
  if (!entry) return entry.failure();
  if (entry->is_first) compressed_.clear();
  compressed_ += entry->piece;
  if (!entry->is_last) return std::optional<Batch>{};

  const std::string compressed = std::exchange(compressed_, {});
  Result<StoredBatch> stored = expand(compressed);
  if (!stored) return stored.failure();
  Batch batch{stored->follows, stored->stamp, {}, size_in_etcd(compressed)};
  for (Change& change : stored->changes)
    batch.changes.emplace_hint(batch.changes.end(), std::move(change.key), std::move(change.value));
  return std::optional{std::move(batch)};
}

}  // namespace assent::replica
