#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/rpc/messages.h>

namespace assent::deadlock {

/// Counts reports as they arrive. It is the only order of events that the resources share.
using Moment = std::int64_t;

struct Edge;

/// Finds cycles among the lock waits that resources report. It does no I/O.
///
/// Reports are of different times, so together they may show a cycle that never existed. But a
/// resource makes each report only after the last was answered. So a wait that it had reported by
/// some moment, and reported again after an answer later than that moment, was going on at that
/// moment. A cycle loses its victim only once all its waits are known to share such a moment. Then
/// it is real, and can have ended since only by an abort.
///
/// A cycle's victim depends on nothing but the waits, so it is the same whichever resource's report
/// is being answered, and no ruling needs remembering.
///
/// Coordinators that share a resource pass their reports to each other through it, as bulletins.
/// Each says which of the others' moments it was made after, so the same proof holds.
class Detector {
 public:
  using IsPastWaiting = absl::FunctionRef<bool(const TxId&)>;

  /// `identity` is random.
  explicit Detector(std::int64_t identity = 0) : identity_{identity} {}

  /// Replaces what the resource reported before, and says what it should do about its own waits.
  /// Whatever the reports say, a transaction that `is_past_waiting` is in no cycle.
  rpc::Rulings on_report(const std::string& resource, std::vector<LockWait> waits, Instant now,
                         IsPastWaiting is_past_waiting);

  /// All the fresh reports that it has, its own and others'.
  std::vector<rpc::Bulletin> bulletins(Instant now, IsPastWaiting is_past_waiting) const;
  void on_bulletins(std::vector<rpc::Bulletin> bulletins, Instant now);

  /// Its next report may not follow an answer, or may be from another run.
  void forget(const std::string& resource) { reports_.erase({identity_, resource}); }

  /// The waits that are going on at its own resources, as far as it knows, and when each was first
  /// reported.
  void for_each_wait(
      Instant now,
      absl::FunctionRef<void(const std::string&, const LockWait&, Instant)> visit) const;

 private:
  struct Report {
    std::vector<LockWait> waits;
    boost::unordered_flat_map<Ticket, Instant> began;
    /// By the tickets of the waiter and its blocker.
    boost::unordered_flat_map<std::pair<Ticket, Ticket>, Moment> first_reported;
    /// What its detector knew of all detectors' moments, as it answered the report before.
    std::vector<rpc::Reading> made_after;
    /// The same for this one.
    std::vector<rpc::Reading> answered_at;
    /// By its own detector's count.
    Moment arrived = 0;
    Instant received;

    bool is_fresh(Instant now) const;
  };

  /// The detector that a report was made to, and the resource.
  using Source = std::pair<std::int64_t, std::string>;

  std::vector<rpc::Reading> readings() const;
  std::vector<Edge> all_edges(const Source& asker, Instant now) const;
  void replace(Report& report, std::vector<LockWait> waits, Instant now);

  std::int64_t identity_;
  std::map<Source, Report> reports_;
  Moment moment_ = 0;
  Instant urgent_until_;
};

}  // namespace assent::deadlock
