#pragma once

#include <memory>
#include <string>

#include <assent/io/loop.h>

namespace assent::io {

/// Starts a loop on a thread of its own, with real sockets and the system's steady clock.
/// Destroying it, from any other thread, runs what has been posted and then ends the thread.
std::shared_ptr<Loop> start_loop(const std::string& thread_name);

}  // namespace assent::io
