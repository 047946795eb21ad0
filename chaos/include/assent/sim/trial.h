#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <assent/check/history.h>

namespace assent::sim {

/// A sabotage, done from the simulator's side, that the checks must catch.
enum class Plant : std::uint8_t {
  none,
  /// The coordinator's disk, or the stores', says that it has synced when it has not.
  unsynced_decision,
  unsynced_prepare,
  /// Stores' locks are freed while their transactions are still working.
  early_unlock,
  /// Transactions run at repeatable read, and are judged as serializable.
  no_range_locks,
  /// A user's resource acknowledges commits that it drops.
  dropped_commit,
  /// A caller is told that a commit aborted.
  false_abort,
  /// A caller runs its scope again after a commit whose reply it has lost.
  blind_retry,
  /// An addition takes effect twice.
  double_add,
  /// A user's resource never finishes a commit.
  stuck_commit,
  /// An owner counts on its lease for too long.
  overstayed_lease,
  /// An owner writes without requiring its lease.
  unfenced_write,
  /// The coordinator's disk lies about a lease.
  unsynced_grant,
  /// A receiver drops a message.
  skipped_message,
  /// The coordinator's disk lies about a queue.
  unsynced_message,
  /// An orchestration writes outside its scope's transaction.
  unscoped_write,
};
BOOST_DESCRIBE_ENUM(Plant, none, unsynced_decision, unsynced_prepare, early_unlock, no_range_locks,
                    dropped_commit, false_abort, blind_retry, double_add, stuck_commit,
                    overstayed_lease, unfenced_write, unsynced_grant, skipped_message,
                    unsynced_message, unscoped_write)

enum class Workload : std::uint8_t { append, lease, conversation, orchestration };
BOOST_DESCRIBE_ENUM(Workload, append, lease, conversation, orchestration)

/// The one in which a plant shows.
inline Workload workload_for(Plant plant) {
  if (plant >= Plant::unscoped_write) return Workload::orchestration;
  if (plant >= Plant::skipped_message) return Workload::conversation;
  return plant >= Plant::overstayed_lease ? Workload::lease : Workload::append;
}

/// How often each fault was inflicted, and each rare path reached.
using Tally = std::map<std::string_view, std::int64_t>;

struct TrialResult {
  std::vector<check::Violation> violations;
  Tally tally;
};

/// Runs a workload under faults, and judges it. The seed decides everything: the
/// parties, their settings, the work, the faults and the schedule. `trace`, if given, gets a line
/// for each event.
TrialResult run_trial(std::uint64_t seed, Workload workload, Plant plant = Plant::none,
                      const std::function<void(const std::string&)>& trace = nullptr);

}  // namespace assent::sim
