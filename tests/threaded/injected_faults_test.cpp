#include <assent/kit/faults.h>
#include <assent/local/process.h>
#include <assent/server.h>
#include <assent/store.h>

#include "support/matchers.h"

namespace assent {
namespace {

class InjectedFaults : public testing::Test {
 protected:
  std::int64_t increment(const ScopeOptions& options) {
    const auto body = [this](Transaction& tx) {
      ++runs;
      return store.add(tx, "n", 1);
    };
    return faults.client().atomically(body, options);
  }

  local::Scratch scratch;
  Server server{scratch / "data", {.listen = "127.0.0.1:0", .token_file = scratch / "token"}};
  kit::Faults faults{server.address(), {scratch / "token"}};
  Store store{faults.client(), "main"};
  int runs = 0;
};

TEST_F(InjectedFaults, EachNoVoteCostsOneRetry) {
  faults.vote_no();
  faults.vote_no();
  EXPECT_EQ(increment({.retry_delay = 1ms}), 1);
  EXPECT_EQ(runs, 3);
}

TEST_F(InjectedFaults, ADelayCanOutlastATimeout) {
  faults.delay(2s);
  EXPECT_THROW(increment({.timeout = 300ms}), TimeoutException);
  EXPECT_EQ(increment({}), 1);
}

TEST_F(InjectedFaults, ALostReplyIsResolvedWithNoSecondRun) {
  faults.lose_reply();
  EXPECT_EQ(increment({}), 1);
  EXPECT_EQ(runs, 1);
}

TEST_F(InjectedFaults, ALongOutageLeavesTheOutcomeUnknown) {
  faults.lose_reply(1h);
  EXPECT_THROW(increment({.resolve_timeout = 50ms}), OutcomeUnknown);
  Client other = server.client();
  EXPECT_EQ(other.atomically([&](Transaction& tx) { return Store{other, "main"}.get(tx, "n"); }),
            "1");
}

}  // namespace
}  // namespace assent
