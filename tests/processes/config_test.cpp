#include <assent/local/cluster.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent::local {
namespace {

class Config : public testing::Test {
 protected:
  Finished run(const std::string& config, const Words& arguments,
               const Words& environment = {}) const {
    write_file(scratch / "assent.toml", config);
    return run_to_the_end(Words{"env", "ASSENT_CONFIG=" + (scratch / "assent.toml").string()} +
                          environment + assent_with(arguments));
  }

  /// Shows which value won, by refusing it.
  std::string address_used(const std::string& config, const Words& flags = {},
                           const Words& environment = {}) const {
    return run(config, Words{"tx", "list"} + flags, environment).errors;
  }

  Scratch scratch;
};

TEST_F(Config, AFlagBeatsTheEnvironmentWhichBeatsTheNearestTable) {
  const std::string top =
      "coordinator = 'top'\n[serve]\nlisten = 'x'\n[queue]\ncoordinator = 'queue'\n";
  const std::string nested = top + "[tx]\ncoordinator = 'tx'\n";
  EXPECT_THAT(address_used(top), HasSubstr(R"("top" is not an address)"));
  EXPECT_THAT(address_used(nested), HasSubstr(R"("tx" is not)"));
  EXPECT_THAT(address_used(nested + "[tx.list]\ncoordinator = 'list'"),
              HasSubstr(R"("list" is not)"));
  EXPECT_THAT(address_used(nested, {}, {"ASSENT_COORDINATOR=variable"}),
              HasSubstr(R"("variable" is not)"));
  EXPECT_THAT(address_used(nested, {}, {"ASSENT_COORDINATOR="}), HasSubstr(R"("tx" is not)"));
  EXPECT_THAT(address_used(nested, {"--coordinator", "flag"}, {"ASSENT_COORDINATOR=variable"}),
              HasSubstr(R"("flag" is not)"));
}

TEST_F(Config, ServersAndToolsShareOneFileAsPeopleSaveIt) {
  const Port port;
  const std::string config = fmt::format(
      "\xEF\xBB\xBF# Shared\r\n\r\nTOKEN_FILE = '{0}/token'\r\ncoordinator = '{1}'\r\njson = "
      "true\r\n"
      "[Serve]\r\ndata = '{0}/data'\r\nlisten = '{1}'\r\nstore = ['east', 'west']\r\nmax-open = "
      "10\r\n",
      scratch.path().string(), port.address());
  write_file(scratch / "server.toml", config);
  const Process server{assent_with({"serve", "--config", scratch / "server.toml"}),
                       scratch / "log"};
  ASSERT_TRUE(eventually([&] { return port.is_listening(); })) << read_file(scratch / "log");
  EXPECT_THAT(run(config, {"status"}).output,
              AllOf(HasSubstr(R"("name":"east")"), HasSubstr(R"("name":"west")")));
  EXPECT_THAT(run(config, {"status"}, {"ASSENT_JSON=false"}).output, HasSubstr("PARTICIPANT"));
}

TEST_F(Config, AHomeFolderAndAListOfAddressesMeanWhatTheySeemTo) {
  EXPECT_THAT(address_used("tls-ca = '~/ca.pem'", {}, {"HOME=/home/me"}),
              HasSubstr(R"("/home/me/ca.pem")"));
  const Port first;
  const Port second;
  EXPECT_THAT(
      address_used(fmt::format("coordinator = ['{}', '{}']", first.address(), second.address())),
      HasSubstr(first.address() + ',' + second.address()));
}

TEST_F(Config, AMistakeIsNamedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n\nlisen = 'x'", R"(line 3: "lisen" is not a flag or a command of assent)"},
      {"[store]\nname = 'east'\nvote-timeout = '1s'",
       R"(line 3: "vote-timeout" is not a flag or a command of store)"},
      {"[server]\nlisten = 'x'", R"(line 1: "server" is not a flag)"},
      {"[serve]\nvote-timeout = 10", R"(line 2: --vote-timeout: "10" is not a duration)"},
      {"[serve]\nmax-open = 0", "line 2: --max-open"},
      {"[serve]\nmax-open = 1.5", "line 2: write a string"},
      {"[serve]\nlisten = ['a:1', 'b:2']", "line 2: --listen"},
      {"listen = 7460", R"(line 1: --listen: "7460" is not an address)"},
      {"store = 'a,b'", R"(line 1: --store: "a,b" is not a resource name)"},
      {"max-open = 1\nmax_open = 2", "line 2: max-open is given twice"},
      {"\nlisten = localhost:7460", "line 2: "},
      {"[serve.postgres]\n'two words' = 'postgresql://me:secret@db/bank'",
       "line 1: --postgres takes NAME=URL"}};
  for (const auto& [config, complaint] : cases) {
    const Finished refused = run(config, {"serve", "--data", ""});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.errors,
                AllOf(HasSubstr("assent.toml\", " + complaint), Not(HasSubstr("secret"))));
  }
  EXPECT_THAT(run("", {"serve"}, {"ASSENT_LOG_LEVEL=loud"}).errors,
              HasSubstr("$ASSENT_LOG_LEVEL: --log-level: use debug"));
  EXPECT_THAT(run("", {"serve", "--config", scratch / "none"}).errors, HasSubstr("No such file"));
}

}  // namespace
}  // namespace assent::local
