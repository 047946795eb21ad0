#include <fmt/ranges.h>

#include <assent/leases.h>
#include <assent/local/cluster.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent {
namespace {

using local::Words;

/// It starts a process that leaves its group, and has no parent by the time that it is ready.
const Words spreading{"sh", "-c", "(setsid sleep 600 &); sleep 600 & echo ready; wait"};

class LeaseCommands : public testing::Test {
 protected:
  static std::string say(local::Process& shell, const std::string& line) {
    shell.write(line + '\n');
    return shell.read_line().value_or("");
  }

  Words tool(const Words& words, const Words& command = {}) const {
    Words all{local::sibling_program("assent")};
    all.insert(all.end(), words.begin(), words.end());
    all = cluster.aimed(all);
    if (!command.empty()) all.emplace_back("--");
    all.insert(all.end(), command.begin(), command.end());
    return all;
  }

  local::Cluster cluster;
  local::Scratch scratch;
  Client client = cluster.client();
  Leases leases{client};
  local::Process ann{tool({"shell", "--json"})};
  local::Process bob{tool({"shell", "--json"})};
};

TEST_F(LeaseCommands, EachShellIsAnOwnerUnlessItNamesOne) {
  EXPECT_THAT(say(ann, "lock job"), HasSubstr(R"({"ok":true,"token":1,)"));
  EXPECT_THAT(say(bob, "lock job --attempts 2 --DELAY=10ms"), HasSubstr(R"("error":"timeout")"));
  EXPECT_THAT(say(bob, "unlock job"), HasSubstr(R"("error":"lease-lost")"));
  EXPECT_EQ(say(ann, "unlock job"), R"({"ok":true})");

  EXPECT_EQ(say(ann, "lock job --owner order-7"), R"({"ok":true,"token":2,"owner":"order-7"})");
  cluster.stop(local::Cluster::coordinator);
  cluster.start(local::Cluster::coordinator);
  EXPECT_THAT(say(bob, "renew job --owner order-7 --max-duration 1h"), HasSubstr(R"("token":2)"));
  EXPECT_EQ(say(bob, "unlock job --owner order-7"), R"({"ok":true})");
}

TEST_F(LeaseCommands, ATransactionNeedsItsLeaseToTheEnd) {
  for (const char* line : {"lock job", "begin", "require job", "put main k v"})
    ASSERT_THAT(say(ann, line), HasSubstr(R"("ok":true)"));
  EXPECT_EQ(local::Process{tool({"lease", "break", "job", "--reason", "stuck\nforged"})}.wait(), 0);
  EXPECT_THAT(say(ann, "commit"), HasSubstr(R"("error":"lease-lost")"));
  EXPECT_THAT(cluster.log(local::Cluster::coordinator),
              AllOf(HasSubstr("broke the lease \"job\""), HasSubstr(R"(stuck\nforged)")));
}

TEST_F(LeaseCommands, MistakesAreNamed) {
  for (const auto& [line, message] : {std::pair{"lock ''", "key cannot be empty"},
                                      {"lock job --max-duration 30", "is not a duration"},
                                      {"lock job --max-duration -1s", "is not a duration"},
                                      {"lock job --max-duration 0s", "from 1ms to 366 days"},
                                      {"lock job --attempts 0", "attempts must be 1"},
                                      {"lock job --attempts many", "needs a whole number"},
                                      {"lock job --wait 1s", "lock takes --max-duration"},
                                      {"lock job other", "takes only options after"},
                                      {"lock job --delay", "needs a value"}}) {
    EXPECT_THAT(say(ann, line), AllOf(HasSubstr(R"("error":"invalid")"), HasSubstr(message)));
  }
}

TEST_F(LeaseCommands, TheListHasHoldersAndWaiters) {
  say(ann, "lock job --owner ann");
  bob.write("lock job --owner bob\n");
  ASSERT_TRUE(eventually([&] { return leases.list().size() == 2; }));
  local::Process table{tool({"lease", "list"})};
  table.read_line();
  EXPECT_THAT(table.read_line().value_or(""), testing::ContainsRegex("job +ann +holder +1 "));
  EXPECT_THAT(table.read_line().value_or(""), testing::ContainsRegex("job +bob +waiter "));
  EXPECT_THAT(local::Process{tool({"lease", "list", "--json"})}.read_line().value_or(""),
              HasSubstr(R"("owner":"bob","state":"waiting","token":null)"));
}

TEST_F(LeaseCommands, ACommandRunsUnderTheLeaseAndGivesItsStatus) {
  local::Process run{tool(
      {"lease", "run", "job"},
      {"sh", "-c", "echo \"$ASSENT_LEASE_TOKEN $1\"; read -r line; exit 3", "-", "[a,b] --x"})};
  EXPECT_EQ(run.read_line(), "1 [a,b] --x");
  EXPECT_EQ(
      (local::Process{tool({"lease", "run", "job", "--attempts", "1"}, {"true"}), scratch / "log"}
           .wait()),
      75);
  run.write("go\n");
  EXPECT_EQ(run.wait(), 3);
  EXPECT_EQ((local::Process{tool({"lease", "run", "job", "--attempts", "1"}, {"/no-such-program"}),
                            scratch / "log"}
                 .wait()),
            127);
  EXPECT_THAT(leases.list(), IsEmpty());
}

TEST_F(LeaseCommands, ASignalReachesTheCommandAndTheLeaseIsReleased) {
  local::Process run{tool({"lease", "run", "job"}, {"sh", "-c", "echo ready; exec sleep 600"})};
  run.read_line();
  run.signal(SIGTERM);
  EXPECT_EQ(run.wait(), 128 + SIGTERM);
  EXPECT_THAT(leases.list(), IsEmpty());
}

TEST_F(LeaseCommands, OnATerminalTheCommandCanReadItAndHearsItsInterrupt) {
  local::write_file(scratch / "job",
                    "trap 'exit 9' INT; read -r line </dev/tty; echo \"got $line\"; read -r line");
  const Words words = tool({"lease", "run", "job"}, {"sh", scratch / "job"});
  local::Process terminal{
      {"script", "-qec", fmt::format("exec '{}'", fmt::join(words, "' '")), "/dev/null"}};
  terminal.write("this\n");
  while (!terminal.read_line().value().contains("got this")) {
  }
  terminal.write("\3");
  EXPECT_EQ(terminal.wait(), 9);
  EXPECT_THAT(leases.list(), IsEmpty());
}

TEST_F(LeaseCommands, LosingTheLeaseKillsTheCommandAndWhatItStarted) {
  local::Process run{tool({"lease", "run", "job", "--max-duration", "1s"}, spreading),
                     scratch / "log"};
  run.read_line();
  leases.break_open("job", "");
  EXPECT_EQ(run.wait(), 76);
  EXPECT_EQ(run.read_line(), std::nullopt);
}

TEST_F(LeaseCommands, ALossIsNoticedSoonEvenIfTheOwnerHadALongerGrant) {
  say(ann, "lock job --owner ann --max-duration 1h");
  local::Process run{tool({"lease", "run", "job", "--owner", "ann", "--max-duration", "600ms"},
                          {"sh", "-c", "echo ready; exec sleep 600"}),
                     scratch / "log"};
  run.read_line();
  leases.break_open("job", "");
  EXPECT_EQ(run.wait(), 76);
}

TEST_F(LeaseCommands, WhatACommandStartedDoesNotOutliveAKilledTool) {
  local::Process run{tool({"lease", "run", "job"}, spreading)};
  run.read_line();
  run.signal(SIGKILL);
  EXPECT_EQ(run.read_line(), std::nullopt);
}

TEST_F(LeaseCommands, NorDoesItOutliveAKilledCommandOrWarden) {
  for (const std::string victim : {"$$", "$PPID"}) {
    local::Process run{
        tool({"lease", "run", "job"},
             {"sh", "-c", "(setsid sleep 600 &); kill -9 " + victim + "; sleep 600"})};
    EXPECT_EQ(run.wait(), 128 + SIGKILL);
    EXPECT_EQ(run.read_line(), std::nullopt);
  }
}

TEST_F(LeaseCommands, ACommandsPathIsOnlyAPath) {
  std::filesystem::create_symlink("/bin/sh", scratch / "date=today");
  local::Process run{tool({"lease", "run", "job"}, {scratch / "date=today", "-c", "echo ran"})};
  EXPECT_EQ(run.read_line(), "ran");
  EXPECT_EQ(run.wait(), 0);
}

}  // namespace
}  // namespace assent
