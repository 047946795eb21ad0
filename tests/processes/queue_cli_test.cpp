#include <boost/json.hpp>

#include <assent/local/cluster.h>

#include "support/matchers.h"

namespace assent {
namespace {

namespace json = boost::json;

class QueueCommands : public testing::Test {
 protected:
  QueueCommands() {
    ok("queue create shop");
    ok("Queue CREATE bank --max-messages 100");
  }

  json::object say(const std::string& line) {
    shell.write(line + '\n');
    return json::parse(shell.read_line().value_or("")).as_object();
  }

  json::object ok(const std::string& line) {
    json::object answer = say(line);
    EXPECT_EQ(answer.at("ok"), true) << line << ": " << answer;
    return answer;
  }

  static std::string text(const json::value& value) { return std::string{value.as_string()}; }

  std::string tool(std::vector<std::string> words) {
    words.insert(words.begin(), {assent, "queue"});
    local::Process process{cluster.aimed(words)};
    std::string output;
    while (const auto line = process.read_line()) output += *line + '\n';
    EXPECT_EQ(process.wait(), 0);
    return output;
  }

  local::Cluster cluster;
  std::string assent = local::sibling_program("assent");
  local::Process shell{cluster.aimed({assent, "shell", "--json"})};
};

TEST_F(QueueCommands, ADialogRunsFromStartToEndThroughAKill) {
  const std::string mine =
      text(ok("dialog shop bank --group order-7 --priority 9 --lifetime 1h").at("dialog"));
  ok("send " + mine + " 'two words' --type order");
  cluster.stop(local::Cluster::coordinator);
  cluster.start(local::Cluster::coordinator);
  ASSERT_TRUE(eventually([&] { return say("begin").at("ok") == true; }));
  const std::string group = text(ok("next-group bank --wait 1s").at("group"));
  const json::value message = ok("receive bank --max 1 --group " + group).at("messages").at(0);
  EXPECT_EQ(message.at("body"), "two words");
  EXPECT_EQ(message.at("type"), "order");
  const std::string theirs = text(message.at("dialog"));
  ok("state set bank " + group + " paid");
  ok("timer " + theirs + " 1h");
  ok("end " + theirs + " error 7 'no funds'");
  ok("commit");

  EXPECT_EQ(ok("state get bank " + group).at("value"), "paid");
  EXPECT_THAT(text(say("send " + mine + " more").at("message")),
              HasSubstr("the other side has ended"));
  const json::object answer = ok("receive shop --dialog " + mine);
  EXPECT_EQ(answer.at("group"), "order-7");
  EXPECT_EQ(answer.at("messages").at(0).at("error_code"), 7);
  EXPECT_THAT(tool({"list"}), testing::ContainsRegex("shop +0 +0 +- +1 +1 +0"));
  EXPECT_THAT(tool({"expire", "shop", "--older-than", "0s"}), HasSubstr("cleaned up: 1"));
  EXPECT_EQ(json::serialize(ok("receive shop")),
            R"({"ok":true,"group":null,"state":null,"messages":[]})");
}

TEST_F(QueueCommands, AnOperatorSeesAParkedGroupAndRetriesOrDiscards) {
  ok("send " + text(ok("dialog shop bank").at("dialog")) + " poison");
  std::string group;
  for (const char* remedy : {"retry", "discard"}) {
    for (int time = 0; time < 5; ++time) {
      ok("begin");
      group = text(ok("receive bank --wait 10s").at("group"));
      ok("abort");
    }
    EXPECT_TRUE(ok("receive bank").at("group").is_null());
    EXPECT_THAT(tool({"parked", "bank"}),
                testing::ContainsRegex(group + " +1 +its caller aborted it"));
    EXPECT_THAT(tool({"list", "--json"}), HasSubstr(R"("parked":1)"));
    tool({remedy, "bank", group});
  }
  EXPECT_THAT(tool({"list"}), testing::ContainsRegex("bank +0 +0 +- +1 +0 +0"));
}

TEST_F(QueueCommands, MistakesAreNamed) {
  for (const auto& [line, message] : {std::pair{"send nonsense x", "is not a dialog"},
                                      {"send 2 two words", "quote what has a space"},
                                      {"dialog shop nowhere", "no queue named"},
                                      {"dialog shop bank --priority high", "whole number"},
                                      {"receive bank --wait soon", "not a duration"},
                                      {"end 2 error", "end DIALOG [error"},
                                      {"state get shop g x", "state get QUEUE GROUP"},
                                      {"queue drop shop", "queue create NAME"}}) {
    EXPECT_THAT(text(say(line).at("message")), HasSubstr(message));
  }
}

}  // namespace
}  // namespace assent
