#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

#include <absl/container/inlined_vector.h>

#include <assent/trace.h>
#include <assent/types.h>

namespace assent::client {

/// What is fixed when a transaction begins or is joined.
struct Terms {
  TxId id;
  Instant began;
  Duration timeout{};
  std::optional<Isolation> isolation;
  /// When the scope's first run began, by the time of day. It only ranks a deadlock's members.
  std::chrono::microseconds born{};
  Duration resolve_timeout{};
  /// This process joined the transaction, and does not own it.
  bool joined = false;
  std::optional<std::chrono::milliseconds> lock_timeout;
  /// From the token that it was joined with.
  std::optional<std::int64_t> seal;
  std::optional<Trace> trace;

  Instant deadline() const { return began + timeout; }

  /// Rounded up, so that no other party times out first.
  std::chrono::milliseconds time_left(Instant now) const {
    using std::chrono::milliseconds;
    return std::max(std::chrono::ceil<milliseconds>(deadline() - now), milliseconds{1});
  }
};

/// What a request for a lock does about another transaction's.
enum class IfHeld : std::uint8_t { wait, give_up };

/// What the caller's side has gathered for the commit.
struct Ending {
  /// Resources that only vote.
  absl::InlinedVector<std::string, 2> voters;
  /// A token was made, so others may have joined.
  bool is_shared = false;
  /// A joined service will act on the outcome.
  bool is_watching = false;
};

}  // namespace assent::client
