#include <thread>

#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>
#include <assent/rpc/channel.h>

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

/// A connection whose requests all come at once, and whose large replies are read at once.
class Glutton final : private rpc::Channel::Observer {
 public:
  static constexpr int requests = 30;

  explicit Glutton(Loop& loop) : Glutton{loop, make_pipe(loop)} {}

  std::atomic<int> served = 0;
  std::atomic<int> served_before_others = 0;

 private:
  using Side = rpc::Channel::Side;

  Glutton(Loop& loop, std::pair<std::unique_ptr<Stream>, std::unique_ptr<Stream>> ends)
      : loop_{loop},
        client_{loop, std::move(ends.first), Side::client, *this},
        server_{loop, std::move(ends.second), Side::server, *this} {
    client_.trust();
    for (int each = 0; each < requests; ++each)
      client_.send("get", rpc::TMessageType::T_CALL, each, [](rpc::Encoder& out) { out.stop(); });
  }

  void on_message(const rpc::Header& header, std::string_view /*body*/) override {
    if (header.type != rpc::TMessageType::T_CALL) return;
    if (served++ == 0) loop_.post([this] { served_before_others = served.load(); });
    server_.send("get", rpc::TMessageType::T_REPLY, header.sequence,
                 [](rpc::Encoder& out) { out.write(std::string(limits::mib, 'x')); });
  }
  void on_closed(const std::string& why) override { ADD_FAILURE() << why; }

  Loop& loop_;
  rpc::Channel client_;
  rpc::Channel server_;
};

TEST(Loop, IsNotKeptByOneConnectionWithLargeReplies) {
  const std::shared_ptr<Loop> loop = start_loop("test");
  std::optional<Glutton> glutton;
  run_on(*loop, [&] { glutton.emplace(*loop); });
  EXPECT_TRUE(eventually(
      [&] { return glutton->served == Glutton::requests && glutton->served_before_others > 0; }));
  EXPECT_LT(glutton->served_before_others, Glutton::requests / 2);
  run_on(*loop, [&] { glutton.reset(); });
}

}  // namespace
}  // namespace assent::io
