#pragma once

#include <vector>

#include <assent/check/history.h>

namespace assent::check {

/// Looks for a dirty or stale read, or a cycle of the dependencies that the history's
/// level forbids, among the attempts that are `committed`.
void check_isolation(const History& history, const std::vector<bool>& committed,
                     std::vector<Violation>& found);

}  // namespace assent::check
