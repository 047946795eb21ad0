#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "entries.h"
#include "station.h"

namespace assent::replica {

/// One term in the lead. It puts each batch in etcd and then in its own copy, shows that it is
/// alive, and trims the log.
///
/// What is written needs no clock to be safe, since etcd checks the claim inside each write. The
/// clock only makes a leader stop answering before anyone can have replaced it.
class Leader {
 public:
  /// `on_end` must destroy it, and the disk, at once.
  Leader(Station& station, Term term, std::function<void(std::string)> on_end);

  std::unique_ptr<wal::Disk> open_disk();

  /// No write may follow.
  void resign(Task done);

 private:
  class SharedDisk;

  /// A batch on its way to etcd. One with no entries only checks the claim.
  struct Shipment {
    Batch batch;
    std::vector<std::string> entries;
    std::size_t written = 0;
    Task done;
    Instant progressed;
    std::string last_failure;
  };

  Etcd::Step fenced() const;
  void end(std::string why);
  void serve_until(Instant limit);
  std::optional<std::string> why_it_is_stuck() const;

  void write(const wal::Changes& changes, Task done);
  void ship();
  void on_shipped(const Result<Etcd::Answer>& answer);
  void apply();

  void beat();
  void on_beat(const Etcd::Answer& answer);
  void compact(Revision revision);

  Station& station_;
  Term term_;
  std::function<void(std::string)> on_end_;
  Shipment shipment_;
  std::string last_failure_ = "this process was held up";
  Instant compacted_;
  std::int64_t compacted_bytes_ = 0;
  io::Timer reship_;
  io::Timer next_beat_;
  io::Timer lapse_;
  io::Lifetime lifetime_;
};

}  // namespace assent::replica
