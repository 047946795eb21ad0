#include <fstream>

#include <assent/local/cluster.h>
#include <assent/store.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent::local {
namespace {

using testing::StartsWith;
using namespace std::string_literals;

const std::string ok = R"({"ok":true})";

auto is_error(const std::string& kind, const std::string& text = "") {
  return AllOf(StartsWith(R"({"ok":false,"error":")" + kind + '"'), HasSubstr(text));
}

class Shell : public testing::Test {
 protected:
  struct Run {
    int status = 0;
    std::vector<std::string> lines;
    std::string errors;
  };

  Run run(std::vector<std::string> command) const {
    command.insert(command.begin(), sibling_program("assent"));
    std::filesystem::remove(scratch / "errors");
    Process process{command, scratch / "errors"};
    Run result;
    while (const auto line = process.read_line()) result.lines.push_back(*line);
    result.status = process.wait();
    result.errors = read_file(scratch / "errors");
    return result;
  }

  Run run_file(const std::string& script) const {
    std::ofstream{scratch / "script", std::ios::binary} << script;
    return run(cluster.aimed({"shell", scratch / "script"}));
  }

  std::string say(const std::string& line) {
    shell.write(line + "\n");
    return shell.read_line().value();
  }

  Scratch scratch;
  Cluster cluster{{"east"}};
  Process shell{cluster.aimed({sibling_program("assent"), "shell", "--json"})};
};

TEST_F(Shell, AnswersEachCommandWithALineOfJson) {
  EXPECT_EQ(say("begin serializable --timeout 30s"), ok);
  EXPECT_EQ(say(R"(put east 'a key' "it's \"quoted\""\ too # a comment)"), ok);
  EXPECT_EQ(say("add main n -5"), R"({"ok":true,"value":"-5"})");
  EXPECT_EQ(say("commit"), ok);
  EXPECT_EQ(say("scan east a ''"), R"({"ok":true,"rows":[["a key","it's \"quoted\" too"]]})");
  EXPECT_EQ(say("delete main n"), ok);
  EXPECT_EQ(say("get main n"), R"({"ok":true,"value":null})");
  EXPECT_EQ(say("put main bytes \xff"), ok);
  EXPECT_EQ(say("get main bytes"), R"({"ok":true,"value":{"base64":"/w=="}})");
  EXPECT_EQ(say("outcome 1-1-1-1"), R"({"ok":true,"outcome":"unknown"})");
}

TEST_F(Shell, NamesWhatIsWrongAndGoesOn) {
  EXPECT_THAT(say("frobnicate"), is_error("invalid", "there is no command"));
  EXPECT_THAT(say("put east k"), is_error("invalid", "put STORE KEY VALUE"));
  EXPECT_THAT(say("put east 'k v"), is_error("invalid", "quote is not closed"));
  EXPECT_THAT(say("add east k 1.5"), is_error("invalid", "decimal integer"));
  EXPECT_THAT(say("begin --timeout 5"), is_error("invalid", "not a duration"));
  EXPECT_THAT(say("get esat k"), is_error("invalid", "no resource named"));
  EXPECT_THAT(say("commit"), is_error("invalid", "no transaction"));
  EXPECT_EQ(say("put east k v"), ok);
}

TEST_F(Shell, AfterAFailureEverythingFailsUntilTheTransactionIsEnded) {
  for (const std::string ending : {"abort", "commit"}) {
    EXPECT_EQ(say("begin"), ok);
    EXPECT_EQ(say("put east k v"), ok);
    EXPECT_THAT(say("typo"), is_error("invalid"));
    EXPECT_THAT(say("put east k v"), is_error("aborted", "typo"));
    EXPECT_THAT(say("begin"), is_error("aborted"));
    EXPECT_EQ(say(ending) == ok, ending == "abort");
    EXPECT_EQ(say("get east k"), R"({"ok":true,"value":null})");
  }
}

TEST_F(Shell, CommandsAfterABeginThatCouldNotConnectDoNotCommitAlone) {
  cluster.stop(Cluster::coordinator);
  EXPECT_THAT(say("get main k"), is_error("unavailable"));
  EXPECT_THAT(say("begin"), is_error("unavailable", "cannot reach the coordinator"));
  cluster.start(Cluster::coordinator);
  EXPECT_THAT(say("put main k v"), is_error("aborted"));
  EXPECT_EQ(say("begin"), ok);
}

TEST_F(Shell, NorDoThoseAfterAMistypedBeginThatNoOneSees) {
  const Finished piped = run_to_the_end(
      cluster.aimed(assent_with({"shell"})),
      "begin serialisable\nput east meant 1\ncommit\nput east alone 2\nbegin;\nput east meant 3\n"
      "abort\nbgein\nput east meant 4\ncommit\n'begin\nput east meant 5\n");
  EXPECT_THAT(piped.errors, HasSubstr("nothing was committed"));
  EXPECT_EQ(piped.status, 1);
  EXPECT_THAT(say("begin serialisable"), is_error("invalid"));
  EXPECT_EQ(say("scan east '' ''"), R"({"ok":true,"rows":[["alone","2"]]})");
}

TEST_F(Shell, TwoShellsDeadlockAcrossProcessesAndTheYoungerIsTold) {
  Process other{cluster.aimed({sibling_program("assent"), "shell", "--json"})};
  EXPECT_EQ(say("begin"), ok);
  EXPECT_EQ(say("hold name"), ok);
  other.write("begin --lock-timeout=0s\nhold name shared\nabort\nbegin\nput east k v\nhold name\n");
  EXPECT_EQ(other.read_line(), ok);
  EXPECT_THAT(other.read_line().value(), is_error("timeout", "was not free"));
  for (int answer = 0; answer < 3; ++answer) EXPECT_EQ(other.read_line(), ok);
  EXPECT_EQ(say("put east k mine"), ok);
  EXPECT_THAT(other.read_line().value(), is_error("deadlock", "waits at"));
  EXPECT_EQ(say("commit"), ok);
}

TEST_F(Shell, AFileStopsAtItsFirstFailureAndAborts) {
  const Run result =
      run_file("put east first 1\nbegin\nput east second 2\nadd east second x\ncommit\n");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, HasSubstr("line 4: add needs"));
  EXPECT_EQ(say("scan east '' ''"), R"({"ok":true,"rows":[["first","1"]]})");
}

TEST_F(Shell, AFileThatForgetsToCommitFails) {
  const Run result = run_file("begin\nput east k v\n");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, HasSubstr("ends inside a transaction"));
}

TEST_F(Shell, AFileWorksAsPeopleSaveAndTypeIt) {
  const Run result = run_file(
      "\xEF\xBB\xBF"
      "BEGIN Read-Committed\r\n\r\n  # note\r\n\tPut  east k v \r\nCOMMIT\r\nget east k");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.lines, ElementsAre("ok", "ok", "ok", "v"));
  EXPECT_THAT(run_file("\xFF\xFEg\0e\0t\0"s).errors, HasSubstr("not UTF-16"));
  EXPECT_THAT(run_file("put east k v\rget east k\r").errors, HasSubstr("carriage return"));
}

TEST_F(Shell, TxListShowsWhatIsUnfinished) {
  EXPECT_THAT(run(cluster.aimed({"tx", "list", "--json"})).lines, ElementsAre("[]"));
  Client client = cluster.client();
  Transaction tx = client.begin();
  client.join(tx.token(), [&](Transaction& part) { Store{client, "east"}.put(part, "k", "v"); });
  EXPECT_THAT(run(cluster.aimed({"tx", "list", "--json"})).lines,
              ElementsAre(AllOf(HasSubstr(to_string(tx.id())), HasSubstr(R"("state":"open")"),
                                HasSubstr(R"(["east"])"))));
  EXPECT_THAT(run(cluster.aimed({"tx", "list"})).lines,
              ElementsAre(StartsWith("ID"), StartsWith(to_string(tx.id()))));
}

TEST_F(Shell, AWrongOrMissingTokenIsNamed) {
  const std::vector<std::string> command{
      "tx", "list", "--coordinator", cluster.address(), "--token-file", scratch / "token"};
  EXPECT_THAT(run(command).errors, HasSubstr("copy the server's token file"));
  std::ofstream{scratch / "token"} << "guess";
  std::filesystem::permissions(scratch / "token", std::filesystem::perms{0644});
  EXPECT_THAT(run(command).errors, HasSubstr("every user can read the secret"));
  std::filesystem::permissions(scratch / "token", std::filesystem::perms{0640});
  EXPECT_THAT(run(command).errors, HasSubstr("the token is wrong"));
  std::ofstream{scratch / "token"} << "\xEF\xBB\xBF"
                                   << read_file(cluster.token_file()).substr(0, 64) << "\r\n\r\n";
  EXPECT_EQ(run(command).status, 0);
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(cluster.token_file()).permissions(),
            perms::owner_read | perms::owner_write);
}

TEST_F(Shell, AServerThatCannotStartSaysWhy) {
  const auto serve = [&](const std::string& data, const std::string& listen) {
    return run({"serve", "--data", data, "--listen", listen, "--token-file", cluster.token_file()})
        .errors;
  };
  EXPECT_THAT(serve(cluster.data(Cluster::coordinator), "127.0.0.1:0"),
              HasSubstr("in use by another server"));
  EXPECT_THAT(serve(scratch / "data", cluster.address()), HasSubstr("cannot listen on"));
  cluster.stop("east");
  EXPECT_THAT(serve(cluster.data("east"), "127.0.0.1:0"),
              HasSubstr("belongs to the store \"east\""));
}

}  // namespace
}  // namespace assent::local
