#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/wal/disk.h>

namespace assent::wal {

enum class RecordId : std::int64_t {};

struct Record {
  RecordId id{};
  /// Says whose it is.
  std::string topic;
  std::string body;
};
BOOST_DESCRIBE_STRUCT(Record, (), (id, topic, body))

/// Holds records that are soon released: decisions and prepared work.
///
/// A key for each, and a deletion, would cost more than the rest of a commit. So everything that
/// one batch adds and releases goes in a single value, a pack, and packs are deleted from the
/// front. A record that lingers is copied to the back, so that it pins nothing.
class Journal {
 public:
  /// Replays the packs on `disk`.
  explicit Journal(const Disk& disk);

  /// The unreleased records of a topic that were found on disk, oldest first. Ask once.
  std::vector<Record> take_recovered(std::string_view topic);

  RecordId append(std::string_view topic, std::string body);
  void release(RecordId id);

  bool has_changes() const { return !open_.added.empty() || !open_.released.empty(); }

  /// Puts what has happened since the last call into `batch`. Earlier batches must be on `disk`.
  void seal(const Disk& disk, Changes& batch);

 private:
  struct Pack {
    std::vector<Record> added;
    std::vector<RecordId> released;
    BOOST_DESCRIBE_CLASS(Pack, (), (added, released), (), ())
  };
  struct PackUse {
    std::size_t bytes = 0;
    std::size_t live_records = 0;
  };
  struct Place {
    std::uint64_t pack = 0;
    std::size_t bytes = 0;
  };

  void note_added(const Record& record);
  void note_released(RecordId id);
  void close_pack(std::size_t bytes);
  void truncate(const Disk& disk, Changes& batch);
  void carry_forward(const Disk& disk);
  std::uint64_t open_number() const { return first_number_ + packs_.size() - 1; }

  Pack open_;
  /// Of every pack on disk, and last of the open one.
  std::deque<PackUse> packs_{PackUse{}};
  std::uint64_t first_number_ = 0;
  boost::unordered_flat_map<RecordId, Place> live_;
  std::size_t live_bytes_ = 0;
  std::size_t stored_bytes_ = 0;
  std::int64_t last_id_ = 0;
  std::map<std::string, std::vector<Record>, std::less<>> recovered_;
};

}  // namespace assent::wal
