#pragma once

#include <chrono>
#include <cstdlib>
#include <thread>

namespace assent::io {

template <class Ready>
bool linger_until(Ready ready) {
  static const std::chrono::microseconds linger{getenv("LINGER") ? atoi(getenv("LINGER")) : 0};
  const auto give_up = std::chrono::steady_clock::now() + linger;
  while (std::chrono::steady_clock::now() < give_up) {
    std::this_thread::yield();
    if (ready()) return true;
  }
  return false;
}

}  // namespace assent::io
