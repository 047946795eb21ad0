#pragma once

#include <assent/check/history.h>

namespace assent::check {

/// Each message that was sent was received once, in order, and no group had two holders at a time.
void check_dialogs(const History& history, std::vector<Violation>& found);

}  // namespace assent::check
