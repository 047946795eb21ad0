#include <assent/rpc/access.h>

#include "support/calls.h"
#include "support/matchers.h"

namespace assent::rpc {
namespace {

std::vector<std::string_view> methods_that_need(Need need) {
  std::vector<std::string_view> methods;
  boost::mp11::mp_for_each<AllCalls>([&](const auto& call) {
    if (call.method != Hello::method && need_of(call.method) == need)
      methods.push_back(call.method);
  });
  return methods;
}

/// A new call needs an operator until it is listed, and then this test says so.
TEST(Access, OnlyAnOperatorMayStepIn) {
  EXPECT_THAT(methods_that_need(Need::operating),
              testing::UnorderedElementsAre("resolve", "forget", "drop_events", "backup",
                                            "create_credential", "revoke_credential", "credentials",
                                            "break_lease", "unpark"));
}

TEST(Access, APassStandsForItsTokenAtOneStoreOnly) {
  const Secret secret = Secret::of("token");
  EXPECT_TRUE(secret.is_proved_by(" token\r\n"));
  EXPECT_TRUE(secret.is_proved_by(secret.pass("east"), "east"));
  EXPECT_FALSE(secret.is_proved_by(secret.pass("east"), "west"));
  EXPECT_FALSE(secret.is_proved_by(secret.pass("east")));
  EXPECT_FALSE(secret.is_proved_by(secret.pass("")));
  EXPECT_FALSE(secret.is_proved_by(secret.digest));
  EXPECT_EQ(Secret::hint_in(secret.pass("east")), Secret::hint_in("token"));
}

}  // namespace
}  // namespace assent::rpc
