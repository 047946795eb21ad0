#include <assent/client/token.h>
#include <assent/io/address.h>
#include <assent/text.h>

#include "support/matchers.h"

namespace assent {
namespace {

TEST(Text, AnIdReadsBackAsItWasWritten) {
  const TxId id{LogId{0x7f3a}, Epoch{2}, SessionId{5}, 118};
  EXPECT_EQ(to_string(id), "0000000000007f3a-2-5-118");
  EXPECT_EQ(TxId::parse(to_string(id)), id);
  for (const char* bad : {"", "1-2-3", "1-2-3-4-5", "g-1-1-1", "1-99999999999-1-1", "1-1-1-1x"}) {
    EXPECT_EQ(TxId::parse(bad), std::nullopt) << bad;
  }
}

TEST(Text, ATokenReadsBackAsItWasWritten) {
  const client::Token token{
      {LogId{1}, Epoch{2}, SessionId{3}, 4}, 5s, Isolation::repeatable_read, 6us, -7};
  EXPECT_EQ(to_string(token), "assent1.0000000000000001-2-3-4.5000.repeatable_read.6.-7");
  EXPECT_EQ(to_string(*client::Token::parse(to_string(token) + "\r\n")), to_string(token));
  for (const char* bad : {"", "assent2.1-1-1-1.5.default.0.0", "assent1.1-1-1-1.0.default.0.0",
                          "assent1.1-1-1-1.5.lax.0.0", "assent1.1-1-1-1.5.default.0",
                          "assent1.1-1-1-1.5.default.0.0.x"}) {
    EXPECT_THAT(client::Token::parse(bad), Fails(ErrorKind::invalid, "is not a transaction token"));
  }
}

TEST(Text, OnlyAWellFormedTraceContextIsTaken) {
  const std::string ids = "-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
  EXPECT_EQ(Trace::parse("00" + ids + "\r\n")->traceparent(), "00" + ids);
  EXPECT_EQ(Trace::parse("00" + ids)->trace_id(), "0af7651916cd43dd8448eb211c80319c");
  EXPECT_EQ(Trace::parse("01" + ids + "-more")->traceparent(), "00" + ids);
  for (const std::string& bad :
       {std::string{}, "ff" + ids, "00" + ids + "-more", "01" + ids + "x", "0A" + ids,
        "00" + ids.substr(0, 40), "00-" + std::string(32, '0') + ids.substr(33),
        "00" + ids.substr(0, 34) + std::string(16, '0') + "-01"})
    EXPECT_FALSE(Trace::parse(bad)) << bad;
}

TEST(Text, Addresses) {
  EXPECT_THAT(*io::parse_addresses("a:1, [::1]:2"),
              ElementsAre(io::Address{"a", 1}, io::Address{"::1", 2}));
  for (const char* bad : {"", "7460", ":7460", "host:", "host:65536", "a:1,", "http://a:1"}) {
    EXPECT_THAT(io::parse_addresses(bad), Fails(ErrorKind::invalid, "write HOST:PORT")) << bad;
  }
}

TEST(Text, DurationsNeedAUnit) {
  EXPECT_EQ(*text::parse_duration("1.5S"), 1500ms);
  for (const char* bad : {"5", "-1s", "inf", "soon"})
    EXPECT_FALSE(text::parse_duration(bad)) << bad;
}

TEST(Text, AUsersBytesCannotForgeALogLine) {
  EXPECT_EQ(text::quoted("a\n\"b\"\x1b\xff"), R"("a\n\"b\"\x1b\xff")");
  EXPECT_EQ(text::printable("a\n\"é\""), R"(a\n"é")");
  EXPECT_EQ(text::printable(text::printable("a\n")), R"(a\n)");
}

}  // namespace
}  // namespace assent
