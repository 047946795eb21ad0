#pragma once

#include <cstdint>
#include <string>

#include <assent/result.h>

namespace assent::commit {

/// What the protocol knows of a resource.
struct Participant {
  enum class Presence : std::uint8_t {
    /// Not connected, but only just: it is worth waiting for.
    expected,
    attached,
    absent,
  };

  std::string name;
  /// Unique within one run of the coordinator.
  std::size_t number = 0;
  Presence presence = Presence::expected;
  /// Its locks hide the time between the decision and its commit, so no caller waits for that.
  bool hides_gap = false;
  /// Its locks hide that gap for the others, so it must outlast theirs.
  bool commits_last = false;
  /// It can commit in one phase, and the log says durably that it may have.
  bool may_decide = false;
  /// It stands for a database, and may be a party once for each branch that deputies have left it.
  bool is_keeper = false;
  /// For a deputy: who takes over its branches.
  Participant* keeper = nullptr;

  bool is_deputy() const { return keeper != nullptr; }
  bool is_database() const { return is_keeper || is_deputy(); }

  Failure not_connected() const {
    if (is_keeper) {
      return fail(
          ErrorKind::unavailable,
          "the server no longer has the database \"{}\"; start it with --postgres or --mariadb",
          name);
    }
    return fail(ErrorKind::unavailable,
                "\"{}\" is not connected to the coordinator; is it running?", name);
  }
};

}  // namespace assent::commit
