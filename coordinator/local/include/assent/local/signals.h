#pragma once

#include <chrono>
#include <csignal>
#include <pthread.h>

namespace assent::local {

/// Holds back SIGINT and SIGTERM, from this thread and those that it starts, until they are asked
/// for.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  void wait() const {
    int number = 0;
    sigwait(&signals_, &number);
  }

  bool arrives_within(std::chrono::milliseconds time) const {
    const timespec span{time.count() / 1000, time.count() % 1000 * 1'000'000};
    return sigtimedwait(&signals_, nullptr, &span) > 0;
  }

 private:
  sigset_t signals_{};
};

}  // namespace assent::local
