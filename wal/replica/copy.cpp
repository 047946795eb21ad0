#include "copy.h"

#include <assent/logging.h>
#include <assent/wal/stored.h>

namespace assent::replica {

Copy::Copy(io::Loop& loop, std::unique_ptr<wal::Disk> disk) : loop_{loop}, disk_{std::move(disk)} {
  if (const auto stored = disk_->get(wal::position_key))
    position_ = wal::read_stored<Position>(*stored);
}

void Copy::write(wal::Changes changes, const std::optional<Position>& position, Task done) {
  invariant(!writing_since_, "a copy has one write at a time");
  writing_since_ = loop_.now();
  writing_ = std::move(changes);
  writing_[std::string{wal::position_key}] =
      position ? std::optional{rpc::encode(*position)} : std::nullopt;
  disk_->write(writing_, [this, position, done = std::move(done)]() mutable {
    position_ = position;
    writing_since_.reset();
    writing_.clear();
    done();
  });
}

}  // namespace assent::replica
