#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <assent/io/blocking.h>

#include "linger.h"

namespace assent::io {

// A bare futex, because waking an address is harmless after its object is gone. Notifying a
// standard atomic is not, and wakes unrelated waiters too.
void Latch::wait() {
  linger_or_sleep([this] { return is_open(); }, [this] { sleep(); });
}

void Latch::sleep() {
  std::uint32_t expected = shut;
  state_.compare_exchange_strong(expected, slept_on);
  while (!is_open()) syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, slept_on, nullptr);
}

void Latch::open() {
  const void* const address = &state_;
  if (state_.exchange(opened) == slept_on) syscall(SYS_futex, address, FUTEX_WAKE_PRIVATE, 1);
}

void run_on(Loop& loop, Task task) {
  std::exception_ptr thrown;
  Latch finished;
  loop.post([&] {
    try {
      std::exchange(task, nullptr)();
    } catch (...) {
      thrown = std::current_exception();
    }
    finished.open();
  });
  finished.wait();
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace assent::io
