// An operator's day, from the command line.

#include <absl/strings/str_split.h>
#include <boost/json.hpp>

#include <assent/admin.h>
#include <assent/local/cluster.h>
#include <assent/store.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent::local {
namespace {

class Operating : public testing::Test {
 protected:
  static constexpr std::string_view trace_id = "0af7651916cd43dd8448eb211c80319c";

  std::string tool(const Words& words) const {
    const Finished finished = run_to_the_end(cluster.aimed(assent_with(words)));
    EXPECT_EQ(finished.status == 0, finished.errors.empty()) << finished.errors;
    return finished.output + finished.errors;
  }

  std::string tool_at_east(const Words& words) const {
    return tool(words + Words{"--participant", "east=" + cluster.port("east").address()});
  }

  Cluster cluster{{"east", "west"},
                  {"--vote-timeout", "5m", "--log-format", "JSON", "--log-level", "debug"}};
  Client client = cluster.client();
  Store east{client, "east"};
  Store west{client, "west"};
  Transaction tx = client.begin(
      {.timeout = 5min, .trace = Trace::parse(fmt::format("00-{}-b7ad6b7169203331-01", trace_id))});
  std::string id = to_string(tx.id());
};

TEST_F(Operating, AWaitIsShownFromBothEndsAndItsHolderAborted) {
  east.put(tx, "alice\n\x1b", "1");
  const std::jthread waiter{
      [&] { client.atomically([&](Transaction& next) { east.put(next, "alice\n\x1b", "2"); }); }};
  ASSERT_TRUE(eventually([&] { return !Admin{client}.status().waits.empty(); }));
  EXPECT_THAT(tool({"tx", "list"}),
              HasSubstr(R"(an exclusive lock on "alice\n\x1b" at "east", behind )" + id));
  EXPECT_THAT(tool({"tx", "show", id}), HasSubstr("holding up"));
  EXPECT_THAT(tool_at_east({"tx", "list"}), HasSubstr(trace_id));
  EXPECT_THAT(tool({"tx", "resolve", id, "maybe"}), HasSubstr("use commit or abort"));
  EXPECT_EQ(tool({"tx", "resolve", id, "abort", "--json"}), "{\"ok\":true}\n");
  EXPECT_THAT(tool({"tx", "show", id}), HasSubstr("aborted: an operator aborted it"));
}

TEST_F(Operating, ABranchIsForcedWhileTheCoordinatorIsGoneAndTheHarmIsReported) {
  east.put(tx, "k", "v");
  west.put(tx, "k", "v");
  cluster.process("west").signal(SIGSTOP);
  const std::jthread owner{[&] { EXPECT_THROW(tx.commit(), Error); }};
  ASSERT_TRUE(eventually([&] { return tool({"tx", "show", id}).contains("east: prepared"); }));
  const boost::json::value listed = boost::json::parse(tool({"tx", "list", "--json"})).at(0);
  EXPECT_EQ(listed.at("waiting_for"), boost::json::array{"west"});
  EXPECT_THAT(listed.at("traceparent").as_string().c_str(), HasSubstr(trace_id));
  cluster.stop(Cluster::coordinator);
  cluster.process("west").signal(SIGCONT);

  EXPECT_THAT(tool_at_east({"tx", "list"}), AllOf(HasSubstr(id), HasSubstr("in-doubt")));
  EXPECT_EQ(tool_at_east({"tx", "resolve", id, "commit"}), "ok\n");
  EXPECT_THAT(cluster.log("east"),
              HasSubstr("an operator forced transaction " + id + " to commit"));
  cluster.stop("east");
  cluster.start("east");
  EXPECT_THAT(tool_at_east({"tx", "list"}), HasSubstr("forced-commit"));
  EXPECT_THAT(tool_at_east({"status"}), HasSubstr("NOT READY"));

  cluster.start(Cluster::coordinator);
  ASSERT_TRUE(eventually([&] { return tool({"tx", "list"}).contains("heuristic"); }));
  EXPECT_THAT(tool({"tx", "show", id}),
              HasSubstr(R"(aborted, but someone committed its branch in "east")"));
  EXPECT_EQ(boost::json::parse(tool({"status", "--json"})).at("heuristic"), 1);
  EXPECT_EQ(tool({"tx", "forget", id}), "ok\n");
  EXPECT_THAT(cluster.log(Cluster::coordinator),
              HasSubstr(R"(the operator \"server\" called forget)"));
}

TEST_F(Operating, ATraceGoesWithTheTokenIntoJsonLogs) {
  Client service = cluster.client();
  service.join(tx.token(), [&](Transaction& part) {
    EXPECT_EQ(part.trace(), tx.trace());
    EXPECT_THAT(tool({"tx", "list"}), HasSubstr(trace_id));
  });
  tx.commit();
  boost::json::array about_it;
  const std::vector<std::string> lines =
      absl::StrSplit(cluster.log(Cluster::coordinator), '\n', absl::SkipEmpty{});
  for (const std::string& line : lines) {
    const boost::json::value entry = boost::json::parse(line);
    if (entry.as_object().contains("tx"))
      about_it.push_back({entry.at("level"), entry.at("tx"), entry.at("trace_id")});
  }
  EXPECT_EQ(boost::json::serialize(about_it),
            fmt::format(R"([["debug","{}","{}"]])", id, trace_id));
}

TEST_F(Operating, CredentialsAndDataComeBackFromABackup) {
  const Scratch scratch;
  EXPECT_THAT(tool({"credential", "create", "shop", "--role", "Application", "--resource", "cart",
                    "--out", scratch / "shop"}),
              HasSubstr("wrote the token"));
  Store{client, "main"}.put(tx, "k", "v");
  tx.commit();
  EXPECT_THAT(tool({"backup", scratch / "backup"}), HasSubstr("backed up a coordinator as of 2"));
  EXPECT_EQ(tool({"credential", "revoke", "shop"}), "ok\n");

  cluster.stop(Cluster::coordinator);
  std::filesystem::remove_all(cluster.data(Cluster::coordinator));
  EXPECT_EQ(run_to_the_end(assent_with({"restore", scratch / "backup", "--data",
                                        cluster.data(Cluster::coordinator)}))
                .errors,
            "");
  cluster.start(Cluster::coordinator);
  EXPECT_THAT(tool({"credential", "list"}), HasSubstr("shop    application  cart"));
  EXPECT_EQ(run_to_the_end(assent_with({"shell", "--coordinator", cluster.address(), "--token-file",
                                        scratch / "shop"}),
                           "get main k")
                .output,
            "v\n");
}

}  // namespace
}  // namespace assent::local
