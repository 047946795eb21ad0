#pragma once

#include <assent/result.h>

namespace assent::client {

/// Writes to a resource inside the coordinator that their caller need not wait for. They go ahead
/// of the transaction's next request on the same connection, so they cost no round trip.
class WriteBehind {
 public:
  virtual ~WriteBehind() = default;

  /// A task for the loop that sends those kept so far, or null if there are none.
  virtual Task take() = 0;
};

}  // namespace assent::client
