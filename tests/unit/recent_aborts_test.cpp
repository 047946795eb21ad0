#include <assent/rpc/recent_aborts.h>

#include "support/matchers.h"

namespace assent::rpc {
namespace {

TxId numbered(std::int64_t sequence) {
  return {.session = SessionId{1}, .sequence = sequence};
}

TEST(RecentAborts, EachKeepsItsFirstCause) {
  RecentAborts aborts;
  for (const std::int64_t sequence : {-1, 0, 1, 17})
    aborts.add(numbered(sequence), fail(ErrorKind::timeout, "{}", sequence));
  aborts.add(numbered(1), {ErrorKind::aborted, "later"});
  aborts.add(numbered(3), {ErrorKind::deadlock, "17"});

  for (const std::int64_t sequence : {-1, 0, 1, 17})
    EXPECT_EQ(aborts.find(numbered(sequence))->message, std::to_string(sequence));
  EXPECT_EQ(aborts.find(numbered(3))->kind, ErrorKind::deadlock);
  EXPECT_EQ(aborts.find(numbered(2)), nullptr);
  EXPECT_EQ(aborts.find({.session = SessionId{2}, .sequence = 1}), nullptr);
}

TEST(RecentAborts, TheOldestAreForgotten) {
  constexpr std::int64_t many = 5000;
  RecentAborts aborts;
  for (std::int64_t sequence = 0; sequence <= many; ++sequence)
    aborts.add(numbered(sequence), {ErrorKind::aborted, std::string(4000, 'x')});
  EXPECT_EQ(aborts.find(numbered(0)), nullptr);
  EXPECT_NE(aborts.find(numbered(many - 1000)), nullptr);
}

}  // namespace
}  // namespace assent::rpc
