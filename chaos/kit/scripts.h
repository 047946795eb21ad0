#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace assent::kit {

inline constexpr int transaction_count = 2;

/// What the library knows of a transaction at a resource.
enum class Stage : std::uint8_t { untouched, working, prepared, committed, aborted };

struct Step {
  enum class Call : std::uint8_t { recover, work, prepare, commit, abort };

  Call call = Call::recover;
  int tx = 0;
  /// The resource has had the same call before.
  bool is_repeat = false;
  /// Of every transaction, once the call has returned.
  std::array<Stage, transaction_count> stages{};
  /// Every outcome has been told at least twice.
  bool is_last = false;
};

/// The calls to one run of a resource. It starts with `recover`, and ends in a crash.
using Life = std::vector<Step>;
using Script = std::vector<Life>;

/// Sequences of calls that the library may really make, the simplest first.
std::vector<Script> all_scripts();

}  // namespace assent::kit
