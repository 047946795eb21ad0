#include <algorithm>

#include <assent/limits.h>
#include <assent/logging.h>
#include <assent/tables.h>
#include <assent/wal/journal.h>
#include <assent/wal/stored.h>

namespace assent::wal {
namespace {

/// How much released data may wait behind a lingering record, beyond the size of the live data.
constexpr std::size_t slack_bytes = limits::mib;
/// More than one, so that truncation gains on the writer; few, so that no commit waits long for it.
constexpr int carries_per_batch = 2;
constexpr std::int64_t most_ids = std::int64_t{1} << 62;
/// What Thrift adds to a record.
constexpr std::size_t record_overhead = 26;

std::string pack_key(std::uint64_t number) {
  return 'j' + ordered(number);
}

}  // namespace

Journal::Journal(const Disk& disk) {
  std::map<RecordId, Record> unreleased;
  disk.scan("j", "k", [&](std::string_view key, std::string_view bytes) {
    if (packs_.size() == 1) first_number_ = read_ordered(key.substr(1));
    check_stored(key == pack_key(open_number()), "a part of the journal is missing");

    auto pack = read_stored<Pack>(bytes);
    for (Record& record : pack.added) {
      const RecordId id = record.id;
      last_id_ = std::max(last_id_, static_cast<std::int64_t>(id));
      check_stored(!unreleased.contains(id) && last_id_ < most_ids,
                   "a journal record has a bad number");
      note_added(record);
      unreleased[id] = std::move(record);
    }
    for (const RecordId id : pack.released) {
      last_id_ = std::max(last_id_, static_cast<std::int64_t>(id));
      // Its own pack may be gone already.
      if (unreleased.erase(id) > 0) note_released(id);
    }
    close_pack(bytes.size());
    return true;
  });
  for (auto& [id, record] : unreleased) recovered_[record.topic].push_back(std::move(record));
}

std::vector<Record> Journal::take_recovered(std::string_view topic) {
  const auto found = recovered_.find(topic);
  if (found == recovered_.end()) return {};
  return std::move(recovered_.extract(found).mapped());
}

RecordId Journal::append(std::string_view topic, std::string body) {
  open_.added.push_back({RecordId{++last_id_}, std::string{topic}, std::move(body)});
  note_added(open_.added.back());
  return open_.added.back().id;
}

void Journal::release(RecordId id) {
  note_released(id);
  open_.released.push_back(id);
}

void Journal::seal(const Disk& disk, Changes& batch) {
  truncate(disk, batch);
  // With nothing live and nothing older on disk, there is nothing that a pack could say.
  const bool is_blank = live_.empty() && packs_.size() == 1;
  if (has_changes() && !is_blank) {
    std::string bytes = rpc::encode(open_);
    const std::size_t size = bytes.size();
    batch[pack_key(open_number())] = std::move(bytes);
    close_pack(size);
  }
  open_.added.clear();
  open_.released.clear();
}

void Journal::note_added(const Record& record) {
  const std::size_t bytes = record.topic.size() + record.body.size() + record_overhead;
  shrink_if_sparse(live_);
  live_.emplace(record.id, Place{open_number(), bytes});
  live_bytes_ += bytes;
  ++packs_.back().live_records;
}

void Journal::note_released(RecordId id) {
  const auto found = live_.find(id);
  invariant(found != live_.end(), "a record is released once");
  live_bytes_ -= found->second.bytes;
  --packs_[found->second.pack - first_number_].live_records;
  live_.erase(found);
}

void Journal::close_pack(std::size_t bytes) {
  packs_.back().bytes = bytes;
  stored_bytes_ += bytes;
  packs_.emplace_back();
}

void Journal::truncate(const Disk& disk, Changes& batch) {
  int carries = 0;
  while (packs_.size() > 1) {
    if (packs_.front().live_records > 0) {
      if (stored_bytes_ <= 2 * live_bytes_ + slack_bytes || ++carries > carries_per_batch) return;
      carry_forward(disk);
    }
    batch[pack_key(first_number_++)] = std::nullopt;
    stored_bytes_ -= packs_.front().bytes;
    packs_.pop_front();
  }
}

/// Moves the first pack's live records to the open one.
void Journal::carry_forward(const Disk& disk) {
  auto pack = read_stored<Pack>(disk.get(pack_key(first_number_)).value_or(""));
  for (Record& record : pack.added) {
    if (!live_.contains(record.id)) continue;
    note_released(record.id);
    note_added(record);
    open_.added.push_back(std::move(record));
  }
}

}  // namespace assent::wal
