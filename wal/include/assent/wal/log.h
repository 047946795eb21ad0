#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <assent/ids.h>
#include <assent/io/loop.h>
#include <assent/status.h>
#include <assent/wal/disk.h>
#include <assent/wal/journal.h>

namespace assent::wal {

/// Everything durable in one process: ordered data, and a journal of short-lived records.
///
/// A change is visible at once and durable later. A crash keeps a prefix of the changes, and never
/// splits those made without returning to the loop. One batch is being synced at a time, and all
/// that happens meanwhile forms the next, so group commit needs no timer.
///
/// Keys that start with 'c', 'h' or 'j' are the log's own. docs/storage.md lists the rest.
class Log {
 public:
  static constexpr std::int32_t format = 1;

  /// `owner` says what the log is for, such as `the store "east"`. Throws `Error` if the disk holds
  /// another owner's log, or another format.
  Log(io::Loop& loop, std::unique_ptr<Disk> disk, const std::string& owner);

  /// Throws as the constructor would, but allows a replica's data. Returns the identity, if any.
  static std::optional<LogId> inspect(const Disk& disk, const std::string& owner);

  /// Of a new log, this lasts only once a first batch is durable.
  LogId identity() const { return identity_; }

  /// When it was last restored from a backup, since 1970; or zero. The log that was backed up may
  /// have gone on, so a number that must never repeat has to go on from a point that this gives.
  std::chrono::microseconds restored_at() const { return restored_at_; }

  /// Take it in a `force`'s callback, where it is of just what is durable.
  std::unique_ptr<Cursor> snapshot() const { return disk_->snapshot(); }

  const Histogram& sync_time() const { return sync_time_; }
  std::optional<GroupStatus> group() const { return disk_->group(); }

  /// How much one resource may let its open transactions write, since all of it may share a batch.
  std::size_t most_uncommitted_bytes() const;

  std::optional<std::string> get(std::string_view key) const;
  void scan(std::string_view start, std::string_view stop, Visitor visit) const;
  void put(std::string key, std::string value);
  void erase(std::string key);
  void apply(Changes changes);

  RecordId append(std::string_view topic, std::string body);
  void release(RecordId id);
  std::vector<Record> take_recovered(std::string_view topic) {
    return journal_.take_recovered(topic);
  }

  /// Starts a sync as soon as the disk is free, and calls `done` when every change so far is
  /// durable. It is never called before this returns.
  void force(Task done);

  /// The same, for when no one is waiting: the changes ride on the next forced sync, or on one of
  /// their own a few milliseconds later.
  void when_durable(Task done);

  /// Calls `done` once it is sure that nothing read so far was stale: at once, unless another node
  /// may have taken the log over.
  void confirm(Task done);

  /// `done(result)`, after a `force`.
  template <class T>
  void force_and_answer(Result<T> result, Callback<T> done) {
    force([result = std::move(result), done = std::move(done)]() mutable {
      done(std::move(result));
    });
  }

  /// For changes that are cheaper to make once a batch: `hook` runs as each batch closes, and
  /// `write_eventually` makes sure that one will.
  void before_each_write(Task hook) { hooks_.push_back(std::move(hook)); }
  void write_eventually();

 private:
  struct Batch {
    Changes changes;
    std::vector<Task> waiters;
  };

  void read_or_write_header(const std::string& owner);
  void start_write();
  void finish_write();

  io::Loop& loop_;
  LogId identity_{};
  std::chrono::microseconds restored_at_{};
  Histogram sync_time_;
  std::vector<Task> hooks_;
  Batch open_;
  bool open_is_due_ = false;
  std::optional<Batch> writing_;
  std::unique_ptr<Disk> disk_;  // After `writing_`, which it reads until it is destroyed.
  Journal journal_;
  io::Timer next_write_;
  io::Timer lazy_deadline_;
};

}  // namespace assent::wal
