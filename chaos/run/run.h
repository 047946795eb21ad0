#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace assent::chaos {

struct RunOptions {
  double seconds = 30;
  /// One workload; or "failover", which is all of them on a group.
  std::string workload = "bank";
  /// Picks the faults. Real processes keep their own time, so it does not make a run repeatable.
  std::uint64_t seed = 1;
  /// "none", "lying-disk" or "false-abort".
  std::string plant = "none";
  std::filesystem::path report = "assent-chaos.html";
};

/// Puts real processes through faults, prints what happened, and says whether every promise held.
bool run(const RunOptions& options);

}  // namespace assent::chaos
