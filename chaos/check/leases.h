#pragma once

#include <assent/check/history.h>

namespace assent::check {

/// No two holders of a key overlap, tokens rise in real time, and nothing commits under an old one.
void check_leases(const History& history, std::vector<Violation>& found);

}  // namespace assent::check
