#include <assent/admin.h>
#include <assent/local/cluster.h>

#include "databases.h"

namespace assent {
namespace {

class SqlShell : public testing::TestWithParam<Kind> {
 protected:
  std::string say(const std::string& line) {
    shell.write(line + '\n');
    return shell.read_line().value_or("");
  }

  /// Leaves the shell's commit waiting for the store's vote, with its branch prepared.
  void prepare() {
    for (const char* line : {"begin", "sql bank UPDATE accounts SET balance = 1", "put east k v"})
      ASSERT_THAT(say(line), HasSubstr(R"("ok":true)"));
    cluster.process("east").signal(SIGSTOP);
    shell.write("commit\n");
    Client client = cluster.client();
    ASSERT_TRUE(eventually([&] {
      const std::vector<TxSummary> open = Admin{client}.transactions();
      return !open.empty() && open[0].waiting_for == std::vector<std::string>{"east"};
    }));
    ASSERT_TRUE(eventually([&] { return bank.prepared() == 1; }));
  }

  Bank bank{GetParam()};
  std::string flag = bank.server().flag(bank.name()).front();
  std::string value = "bank=" + bank.server().url(bank.name());
  local::Cluster cluster{{"east"}, {flag, value, "--vote-timeout", "60s"}};
  std::string assent = local::sibling_program("assent");
  local::Process shell{cluster.aimed({assent, "shell", "--json", flag, value})};
};

TEST_P(SqlShell, TheStatementIsTheRestOfTheLine) {
  EXPECT_EQ(say("SQL bank  INSERT INTO accounts VALUES ('it''s \"#1', 5);\r"),
            R"({"ok":true,"rows":[],"columns":[],"affected":1})");
  EXPECT_EQ(
      say("sql 'bank' SELECT name, balance, NULL AS n FROM accounts WHERE balance = 5 -- it's a "
          "comment"),
      R"({"ok":true,"rows":[["it's \"#1","5",null]],"columns":["name","balance","n"],"affected":1})");
  EXPECT_THAT(say("sql bank"), HasSubstr("sql DATABASE STATEMENT"));
  EXPECT_THAT(say("sql other SELECT 1"), HasSubstr("--postgres NAME=URL"));
}

TEST_P(SqlShell, AFailedStatementFailsItsTransaction) {
  say("begin serializable");
  EXPECT_EQ(say("declare bank write alice bob"), R"({"ok":true})");
  say("sql bank UPDATE accounts SET balance = 1");
  EXPECT_THAT(say("sql bank COMMIT"), HasSubstr(R"("error":"invalid")"));
  EXPECT_THAT(say("commit"), HasSubstr("nothing was committed"));
  EXPECT_EQ(bank.balance(), 100);
}

TEST_P(SqlShell, AKilledApplicationsBranchIsCommitted) {
  prepare();
  shell.signal(SIGKILL);
  cluster.process("east").signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return bank.balance() == 1 && bank.prepared() == 0; }));
}

/// MariaDB says "unknown XID" for as long as the frozen connection lives.
TEST_P(SqlShell, SoIsOneWhoseConnectionStaysOpenAndSilent) {
  prepare();
  shell.signal(SIGSTOP);
  cluster.process("east").signal(SIGCONT);
  Client client = cluster.client();
  EXPECT_TRUE(eventually([&] { return Admin{client}.transactions().empty(); }));
  EXPECT_EQ(bank.balance(), 1);
  shell.signal(SIGCONT);
  EXPECT_EQ(shell.read_line(), R"({"ok":true})");
  EXPECT_THAT(say("sql bank SELECT sum(balance) FROM accounts"), HasSubstr(R"([["2"]])"));
  EXPECT_THAT(Admin{client}.transactions(), IsEmpty());
}

TEST_P(SqlShell, AKilledCoordinatorRollsBackWhatItHadNotDecided) {
  prepare();
  cluster.stop(local::Cluster::coordinator);
  cluster.process("east").signal(SIGCONT);
  cluster.start(local::Cluster::coordinator);
  EXPECT_THAT(shell.read_line().value_or(""), HasSubstr("aborted"));
  EXPECT_TRUE(eventually([&] { return bank.prepared() == 0; }));
  EXPECT_EQ(bank.balance(), 100);
}

TEST_P(SqlShell, AFrozenApplicationLosesItsRowsAtItsTimeout) {
  say("begin --timeout 2s");
  ASSERT_THAT(say("sql bank UPDATE accounts SET balance = 1"), HasSubstr(R"("ok":true)"));
  shell.signal(SIGSTOP);
  EXPECT_TRUE(eventually([&] { return bank.is_unlocked(); }));
}

TEST_P(SqlShell, APasswordIsInNoMessageOrListing) {
  const std::string url = bank.server().url(bank.name(), "nobody:secret");
  local::Scratch scratch;
  local::Process with_password{cluster.aimed({assent, "shell", "--json", flag, "bank=" + url})};
  with_password.write("sql bank SELECT 1\n");
  EXPECT_THAT(with_password.read_line().value_or(""),
              AllOf(HasSubstr("nobody"), Not(HasSubstr("secret"))));
  EXPECT_THAT(local::read_file(fmt::format("/proc/{}/cmdline", with_password.pid())),
              AllOf(HasSubstr("bank="), Not(HasSubstr("secret"))));

  using Words = std::vector<std::string>;
  for (const Words& mistake :
       {Words{assent, "serve", flag + "s", "bank=" + url}, Words{assent, "serve", flag, url},
        Words{assent, "serve", flag, url + "?a=b"}, Words{assent, "shell", flag, "bank", url},
        Words{assent, "shell", "bank=" + url}}) {
    local::Process mistaken{mistake, scratch / "log"};
    EXPECT_NE(mistaken.wait(), 0);
  }
  EXPECT_THAT(local::read_file(scratch / "log"),
              AllOf(HasSubstr("takes NAME=URL"), Not(HasSubstr("secret"))));
}

INSTANTIATE_TEST_SUITE_P(, SqlShell, both_kinds, name_of_kind);

}  // namespace
}  // namespace assent
