#pragma once

#include <absl/functional/function_ref.h>

namespace assent::io {

/// How every one of Assent's threads waits: returns once `is_ready`, or once `sleep` has.
///
/// A commit is handed from thread to thread a dozen times, and waking a sleeping core costs more
/// than the work between two hand-overs. So a thread whose last wait was short first lingers for a
/// moment, offering its core to the others. It does not where that would do harm: when it is idle,
/// or when the core it offers is taken for long, since only a sleeper is given it back promptly.
void linger_or_sleep(absl::FunctionRef<bool()> is_ready, absl::FunctionRef<void()> sleep);

}  // namespace assent::io
