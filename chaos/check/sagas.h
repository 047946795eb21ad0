#pragma once

#include <assent/check/history.h>

namespace assent::check {

/// Each saga has ended, and each of its scopes and compensations has taken effect once, in order.
void check_sagas(const History& history, std::vector<Violation>& found);

}  // namespace assent::check
