#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <pthread.h>

namespace assent::io {

/// Holds back signals, from this thread and those that it starts, until they are asked for.
class StopSignals {
 public:
  static StopSignals for_a_server() { return {SIGINT, SIGTERM}; }

  /// Also those that mean that no one is watching, so that a tool can still clean up.
  static StopSignals for_a_tool() { return {SIGINT, SIGTERM, SIGHUP, SIGPIPE}; }

  void wait() const {
    int number = 0;
    sigwait(&signals_, &number);
  }

  bool arrives_within(std::chrono::milliseconds time) const {
    const timespec span{time.count() / 1000, time.count() % 1000 * 1'000'000};
    return sigtimedwait(&signals_, nullptr, &span) > 0;
  }

 private:
  StopSignals(std::initializer_list<int> numbers) {
    sigemptyset(&signals_);
    for (const int number : numbers) sigaddset(&signals_, number);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  sigset_t signals_{};
};

}  // namespace assent::io
