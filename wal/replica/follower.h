#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "copier.h"
#include "entries.h"
#include "station.h"

namespace assent::replica {

/// A node that does not lead. It reads the log from etcd into its copy, and stands for election
/// when the leader falls silent and it has all of the log. It does one thing at a time.
class Follower {
 public:
  /// `on_elected` must destroy it.
  Follower(Station& station, std::function<void(Term)> on_elected);

  NodeRole role() const { return has_data_ ? NodeRole::follower : NodeRole::lacks_data; }

 private:
  /// What etcd held at one moment.
  struct View {
    std::optional<Etcd::Item> charter;
    std::optional<Etcd::Item> claim;
    std::optional<Etcd::Item> pulse;
    /// Whether the entry that the copy ends with is there.
    bool has_own_entry = false;
    std::vector<Etcd::Item> reports;
    std::vector<Etcd::Item> entries;
  };

  void look();
  void look_again();
  void glance();
  void note_pulse(const std::optional<Etcd::Item>& item, const Pulse& pulse);
  void on_view(const View& view);
  void stand_aside(std::string why);
  void part_from_the_group();
  void write(wal::Changes changes, const std::optional<Position>& position);
  Result<> read_leadership(const View& view);

  void found_the_group();
  void join(const Position& start);
  void copy_from_leader();
  bool is_on_the_log(const View& view) const;
  void apply(const std::vector<Etcd::Item>& entries);
  void restart_reading();

  bool is_vacant() const;
  void campaign(const View& view);

  Station& station_;
  std::function<void(Term)> on_elected_;
  bool is_in_the_group_ = false;
  bool has_data_ = false;
  bool has_reported_lack_ = false;
  Assembler assembler_;
  std::int64_t next_entry_ = 0;
  std::int64_t entries_at_a_time_ = 1;
  Revision pulse_changed_{};
  /// When that pulse, which had been written before it was seen, runs out.
  Instant vacant_from_;
  Instant report_due_;
  std::optional<Copier> copier_;
  io::Timer next_look_;
  io::Timer next_glance_;
  io::Lifetime lifetime_;
};

}  // namespace assent::replica
