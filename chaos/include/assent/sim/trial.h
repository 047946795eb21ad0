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
};
BOOST_DESCRIBE_ENUM(Plant, none, unsynced_decision, unsynced_prepare, early_unlock, no_range_locks,
                    dropped_commit, false_abort, blind_retry, double_add, stuck_commit)

/// How often each fault was inflicted, and each rare path reached.
using Tally = std::map<std::string_view, std::int64_t>;

struct TrialResult {
  std::vector<check::Violation> violations;
  Tally tally;
};

/// Runs the `append` workload under faults, and judges it. The seed decides everything: the
/// parties, their settings, the work, the faults and the schedule. `trace`, if given, gets a line
/// for each event.
TrialResult run_trial(std::uint64_t seed, Plant plant = Plant::none,
                      const std::function<void(const std::string&)>& trace = nullptr);

}  // namespace assent::sim
