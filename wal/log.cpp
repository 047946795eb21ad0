#include <assent/errors.h>
#include <assent/limits.h>
#include <assent/wal/log.h>
#include <assent/wal/stored.h>

#include "header.h"

namespace assent::wal {
namespace {

/// How long changes that no one forces wait for a sync to share.
constexpr std::chrono::milliseconds lazy_delay{10};

/// Comes before any other read, since those would assume the format.
std::unique_ptr<Disk> fit_for(const std::string& owner, std::unique_ptr<Disk> disk) {
  Log::inspect(*disk, owner);
  if (!disk->is_replicated() && disk->get(position_key)) {
    raise({ErrorKind::invalid,
           "the data directory is a group's, and may be behind it; start with --etcd, or to leave "
           "the group, restore a backup"});
  }
  return disk;
}

}  // namespace

std::optional<LogId> Log::inspect(const Disk& disk, const std::string& owner) {
  const auto stored = disk.get(Header::key);
  if (!stored) return std::nullopt;
  const auto header = read_stored<Header>(*stored);
  if (header.format != format) {
    raise(
        fail(ErrorKind::invalid,
             "the data directory is in format {}, and this release reads format {}; upgrade Assent",
             header.format, format));
  }
  if (header.is_partial)
    raise({ErrorKind::invalid,
           "the data directory's restore did not finish; empty it, and restore again"});
  if (header.owner != owner) {
    raise(fail(ErrorKind::invalid, "the data directory belongs to {}, not to {} (--data)",
               header.owner, owner));
  }
  return header.identity;
}

Log::Log(io::Loop& loop, std::unique_ptr<Disk> disk, const std::string& owner)
    : loop_{loop},
      disk_{fit_for(owner, std::move(disk))},
      journal_{*disk_},
      next_write_{loop, [this] { start_write(); }},
      lazy_deadline_{loop, [this] {
                       open_is_due_ = true;
                       start_write();
                     }} {
  read_or_write_header(owner);
}

void Log::read_or_write_header(const std::string& owner) {
  const auto stored = get(Header::key);
  if (!stored) {
    identity_ = new_identity(loop_);
    return put(std::string{Header::key}, rpc::encode(Header{format, identity_, owner}));
  }
  const auto header = read_stored<Header>(*stored);
  identity_ = header.identity;
  restored_at_ = header.restored_at;
}

std::optional<std::string> Log::get(std::string_view key) const {
  for (const Batch* batch : {&open_, writing_ ? &*writing_ : nullptr}) {
    if (batch == nullptr) continue;
    if (const auto found = batch->changes.find(key); found != batch->changes.end()) {
      return found->second;
    }
  }
  return disk_->get(key);
}

void Log::scan(std::string_view start, std::string_view stop, Visitor visit) const {
  const auto scan_disk = [&](Visitor next) { disk_->scan(start, stop, next); };
  const auto scan_older = [&](Visitor next) {
    if (!writing_) return scan_disk(next);
    scan_through(writing_->changes, start, stop, scan_disk, next);
  };
  scan_through(open_.changes, start, stop, scan_older, visit);
}

void Log::put(std::string key, std::string value) {
  open_.changes.insert_or_assign(std::move(key), std::move(value));
  write_eventually();
}

void Log::erase(std::string key) {
  open_.changes.insert_or_assign(std::move(key), std::nullopt);
  write_eventually();
}

void Log::apply(Changes changes) {
  overwrite(open_.changes, std::move(changes));
  write_eventually();
}

RecordId Log::append(std::string_view topic, std::string body) {
  write_eventually();
  return journal_.append(topic, std::move(body));
}

void Log::release(RecordId id) {
  write_eventually();
  journal_.release(id);
}

void Log::force(Task done) {
  open_.waiters.push_back(std::move(done));
  open_is_due_ = true;
  next_write_.soon();
}

void Log::when_durable(Task done) {
  open_.waiters.push_back(std::move(done));
  write_eventually();
}

void Log::confirm(Task done) {
  if (disk_->is_replicated()) return force(std::move(done));
  done();
}

std::size_t Log::most_uncommitted_bytes() const {
  return disk_->is_replicated() ? limits::replicated_uncommitted_bytes : limits::uncommitted_bytes;
}

void Log::write_eventually() {
  if (!lazy_deadline_.is_set()) lazy_deadline_.after(lazy_delay);
}

void Log::start_write() {
  if (writing_ || !open_is_due_) return;
  for (Task& hook : hooks_) hook();
  open_is_due_ = false;
  lazy_deadline_.cancel();

  journal_.seal(*disk_, open_.changes);
  const Batch& batch = writing_.emplace(std::exchange(open_, {}));
  if (batch.changes.empty() && !disk_->is_replicated()) return finish_write();
  disk_->write(batch.changes, [this, began = loop_.now()] {
    sync_time_.add(loop_.now() - began);
    finish_write();
  });
}

void Log::finish_write() {
  Batch written = std::exchange(writing_, std::nullopt).value();
  for (Task& done : written.waiters) done();
  next_write_.soon();
}

}  // namespace assent::wal
