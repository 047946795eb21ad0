#include <thread>

#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>

#include "support/matchers.h"

namespace assent::io {
namespace {

/// Each turn leaves the next waiting, and the last says how far behind that has put the loop.
void keep_busy(Loop& loop, int turns, Callback<Duration> done) {
  if (turns == 0) return done(loop.time_behind());
  std::this_thread::sleep_for(1ms);
  loop.post([&loop, turns, done = std::move(done)]() mutable {
    keep_busy(loop, turns - 1, std::move(done));
  });
}

TEST(Loop, IsBehindOnlyWhileItAlwaysHasMoreToDo) {
  const std::shared_ptr<Loop> loop = start_loop("test");
  const auto lag_after = [&](int turns) {
    return *wait_for<Duration>(
        *loop, [&](Callback<Duration> done) { keep_busy(*loop, turns, std::move(done)); });
  };
  EXPECT_GE(lag_after(50), 40ms);
  EXPECT_TRUE(eventually([&] { return lag_after(0) == 0ms; }));
}

}  // namespace
}  // namespace assent::io
