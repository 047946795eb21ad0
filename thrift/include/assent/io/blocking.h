#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

#include <assent/io/loop.h>
#include <assent/result.h>

/// How other threads wait for a loop.
namespace assent::io {

/// Something to start on a loop's thread, which calls back with its result.
template <class T = Nothing>
using Operation = std::move_only_function<void(Callback<T>)>;

/// Lets one thread sleep until another has finished with something. The sleeper may destroy it as
/// soon as it wakes.
class Latch {
 public:
  void wait();
  void open();

  /// Waits without lingering first.
  void sleep();
  /// For the sleeper, to use it again.
  void close() { state_.store(shut); }

 private:
  bool is_open() const { return state_.load(std::memory_order_acquire) == opened; }

  enum State : std::uint32_t { shut, slept_on, opened };
  std::atomic<std::uint32_t> state_{shut};
};

/// Runs `operation` on the loop, and blocks until it calls back.
template <class T>
Result<T> wait_for(Loop& loop, Operation<T> operation) {
  struct Slot {
    std::optional<Result<T>> result;
    Latch filled;
  } slot;
  loop.post([&operation, &slot] {
    // Moved out of the waiter's frame, which is gone from the moment that the latch opens.
    std::exchange(operation, nullptr)([&slot](Result<T> result) {
      slot.result.emplace(std::move(result));
      slot.filled.open();
    });
  });
  slot.filled.wait();
  return std::move(slot.result).value();
}

/// Runs `task` on the loop, and blocks until it returns or throws.
void run_on(Loop& loop, Task task);

}  // namespace assent::io
