#include <rapidcheck.h>

#include <assent/rpc/codec.h>
#include <assent/rpc/messages.h>

#include "support/matchers.h"

namespace assent::rpc {
namespace {

using namespace std::string_literals;

TEST(Codec, WritesThriftsBinaryProtocol) {
  EXPECT_EQ(encode(AskOutcome{{LogId{1}, Epoch{2}, SessionId{3}, -1}, true}),
            "\x0c\0\x01"
            "\x0a\0\x01\0\0\0\0\0\0\0\x01"
            "\x08\0\x02\0\0\0\x02"
            "\x0a\0\x03\0\0\0\0\0\0\0\x03"
            "\x0a\0\x04\xff\xff\xff\xff\xff\xff\xff\xff\0"
            "\x02\0\x02\x01\0"s);
}

TEST(Codec, SkipsUnknownFieldsAndDefaultsMissingOnes) {
  const Result<Enlistment> read =
      decode<Enlistment>("\x0b\0\x63\0\0\0\x01x\x0b\0\x01\0\0\0\x01y\0"s);
  ASSERT_THAT(read, Succeeds());
  EXPECT_EQ(read->resource, "y");
  EXPECT_EQ(read->role, EnlistmentRole::writer);
}

TEST(Codec, BelievesNoLengthThatTheBytesDoNotBearOut) {
  EXPECT_THAT(decode<Locate>("\x0b\0\x01\x7f\xff\xff\xff"s),
              Fails(ErrorKind::invalid, "ends early"));
  EXPECT_THAT(decode<Commit>("\x0f\0\x02\x0c\x00\xff\xff\xff"s),
              Fails(ErrorKind::invalid, "too long"));
  EXPECT_THAT(decode<Commit>(encode(Commit{{}, {{}, {}, {}}}), 2),
              Fails(ErrorKind::invalid, "too long"));
}

TEST(Codec, RefusesWrongTypesAndEnums) {
  EXPECT_THAT(decode<Locate>("\x08\0\x01\0\0\0\0\0"s), Fails(ErrorKind::invalid, "wrong type"));
  EXPECT_THAT(decode<Enlistment>("\x08\0\x03\0\0\x01\0\0"s), Fails(ErrorKind::invalid, "enum"));
}

TEST(Codec, DeepNestingLeavesNoMarkOnLaterMessages) {
  std::string deep;
  for (int level = 0; level < 100'000; ++level) deep += "\x0c\0\x63"s;
  for (int i = 0; i < 100; ++i) EXPECT_FALSE(decode<Locate>(deep));
  EXPECT_THAT(decode<Locate>("\x0c\0\x63\0\0"s), Succeeds());
}

TEST(Codec, KeepsWorkingPastAHundredMegabytes) {
  const std::string bytes = encode(Put{.value = std::string(4'000'000, 'x')});
  for (int i = 0; i < 30; ++i) ASSERT_EQ(decode<Put>(bytes)->value.size(), 4'000'000);
}

TEST(Codec, RoundTripsAndSurvivesDamage) {
  EXPECT_TRUE(rc::check(
      [](const std::string& key, const std::string& value, std::int64_t number, char noise) {
        const Page page{BranchId{number}, {{key, value}, {value, std::string(2000, noise)}}, key};
        std::string bytes = encode(page);
        const Result<Page> read = decode<Page>(bytes);
        RC_ASSERT(read->branch == page.branch && read->rows == page.rows &&
                  read->resume == page.resume);

        const auto place = *rc::gen::inRange<std::size_t>(0, bytes.size());
        RC_ASSERT(!decode<Page>(bytes.substr(0, place)));
        bytes[place] = noise;
        std::ignore = decode<Page>(bytes);
      }));
}

}  // namespace
}  // namespace assent::rpc
