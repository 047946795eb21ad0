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
using Moment = std::uint64_t;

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
class Detector {
 public:
  /// Replaces what the resource reported before, and says what it should do about its own waits.
  /// Whatever the reports say, a transaction that `is_past_waiting` is in no cycle.
  rpc::Rulings on_report(const std::string& resource, std::vector<LockWait> waits, Instant now,
                         absl::FunctionRef<bool(const TxId&)> is_past_waiting);

  /// Its next report may not follow an answer, or may be from another run.
  void forget(const std::string& resource) { reports_.erase(resource); }

  /// The waits that are going on, as far as it knows, and when each was first reported.
  void for_each_wait(
      Instant now,
      absl::FunctionRef<void(const std::string&, const LockWait&, Instant)> visit) const;

 private:
  struct Report {
    std::vector<LockWait> waits;
    boost::unordered_flat_map<Ticket, Instant> began;
    /// By the tickets of the waiter and its blocker.
    boost::unordered_flat_map<std::pair<Ticket, Ticket>, Moment> first_reported;
    /// It was made after the one before it was answered, at this moment.
    Moment made_after = 0;
    Moment arrived = 0;
    Instant received;
  };

  std::vector<Edge> all_edges() const;
  void replace(Report& report, std::vector<LockWait> waits, Instant now);

  std::map<std::string, Report> reports_;
  Moment moment_ = 0;
  Instant urgent_until_;
};

}  // namespace assent::deadlock
