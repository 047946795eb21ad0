#pragma once

#include <vector>

#include "table.h"

namespace assent::lock {

/// One wait in a cycle.
struct Edge {
  Claim* waiting = nullptr;
  const Claim* blocker = nullptr;
};

/// The shortest cycle of waits through `start`, in order; or nothing. The shortest has no one in it
/// who is merely queued behind a deadlock.
std::vector<Edge> find_cycle(Table& table, const Owner& start);

}  // namespace assent::lock
