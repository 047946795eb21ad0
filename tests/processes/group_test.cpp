// Groups on a real etcd. tests/simulated has the races.

#include <random>

#include <assent/admin.h>
#include <assent/leases.h>
#include <assent/local/cluster.h>
#include <assent/local/etcd_cluster.h>
#include <assent/restore.h>
#include <assent/server.h>
#include <assent/store.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent::local {
namespace {

constexpr ScopeOptions through_a_failover{.retries = 600, .retry_delay = 100ms};

void put_in_main(Client&& client, const std::string& key, const std::string& value) {
  client.atomically([&](Transaction& tx) { Store{client, "main"}.put(tx, key, value); },
                    through_a_failover);
}

std::string get_from_main(Client&& client, const std::string& key) {
  return client.atomically(
      [&](Transaction& tx) { return Store{client, "main"}.get(tx, key).value_or(""); },
      through_a_failover);
}

GroupStatus group_as_seen_by(const Client& client) {
  try {
    return Admin{client}.status().group.value();
  } catch (const PersistenceException& error) {
    return {.trouble = error.what()};
  }
}

bool comes_to_have_followers(const Client& client, std::ptrdiff_t count) {
  return eventually([&] {
    return std::ranges::count_if(group_as_seen_by(client).nodes, [](const NodeSummary& node) {
             return node.role == NodeRole::follower && node.lag_entries == 0;
           }) == count;
  });
}

std::string trouble_at(const Server& node, const std::string& expected) {
  std::string trouble;
  eventually([&] {
    return (trouble = group_as_seen_by(node.client_of_node()).trouble).contains(expected);
  });
  return trouble;
}

class Group : public testing::Test {
 protected:
  ServerOptions node_options(EtcdOptions etcd) const {
    ServerOptions options{.listen = "127.0.0.1:0", .token_file = scratch / "token"};
    options.etcd = std::move(etcd);
    return options;
  }

  Scratch scratch;
};

TEST_F(Group, ClientsStoresAndLeasesOutliveTheLeaderOverTls) {
  const EtcdCluster etcd{3};
  Cluster cluster{Cluster::Group{etcd}, {"east"}, {}, Cluster::Wire::tls};
  Client client = cluster.client();
  const auto add_to_both = [&](Transaction& tx) {
    return Store{client, "main"}.add(tx, "n", 1) + Store{client, "east"}.add(tx, "n", 1);
  };
  EXPECT_EQ(client.atomically(add_to_both, through_a_failover), 2);
  const Leases leases{client};
  ASSERT_TRUE(leases.lock("door", "first", {.max_duration = 5min}));

  const std::string first = cluster.leader();
  cluster.stop(first);
  EXPECT_EQ(client.atomically(add_to_both, through_a_failover), 4);
  EXPECT_FALSE(leases.lock("door", "second", {.attempts = 1}));

  std::filesystem::remove_all(cluster.data(first));
  cluster.start(first);
  ASSERT_TRUE(comes_to_have_followers(client, 2));
  EXPECT_THAT(
      run_to_the_end(cluster.aimed(assent_with({"status"}))).output,
      AllOf(HasSubstr("leader"), HasSubstr("follower"), HasSubstr(cluster.port(first).address())));
}

TEST_F(Group, ABatchOverEtcdsLimitCommitsAndIsThenTrimmed) {
  const EtcdCluster etcd{1};
  Cluster cluster{Cluster::Group{etcd, {"one", "two"}}};
  std::minstd_rand random;
  std::string noise(1'000'000, '\0');
  Client client = cluster.client();
  client.atomically(
      [&](Transaction& tx) {
        for (const char* key : {"a", "b", "c", "d"}) {
          std::ranges::generate(noise, [&] { return static_cast<char>(random() >> 8U); });
          Store{client, "main"}.put(tx, key, noise);
        }
      },
      through_a_failover);
  EXPECT_TRUE(eventually([&] { return group_as_seen_by(client).bytes_in_etcd < 100'000; }));
  cluster.stop(cluster.leader(), SIGTERM);
  EXPECT_TRUE(get_from_main(cluster.client(), "d") == noise);
}

TEST_F(Group, ADirectoryBecomesAGroupAndANodesCopyBecomesADirectory) {
  put_in_main(Server{scratch / "old"}.client(), "k", "from before");
  const EtcdCluster etcd{1};
  std::optional<Server> founder{std::in_place, scratch / "old", node_options({etcd.urls()})};
  EXPECT_EQ(get_from_main(founder->client(), "k"), "from before");

  const Server joiner{scratch / "new", node_options({etcd.urls()})};
  ASSERT_TRUE(comes_to_have_followers(founder->client(), 1));
  Admin{joiner.client_of_node()}.backup(scratch / "backup");
  founder.reset();
  EXPECT_EQ(get_from_main(joiner.client(), "k"), "from before");

  EXPECT_THAT([&] { Server{scratch / "old"}; }, ThrowsSaying<Error>("--etcd"));
  restore(scratch / "backup", scratch / "restored");
  EXPECT_EQ(get_from_main(Server{scratch / "restored"}.client(), "k"), "from before");
}

TEST_F(Group, DataThatIsNotTheGroupsIsLeftAlone) {
  put_in_main(Server{scratch / "other"}.client(), "k", "its own");
  const EtcdCluster etcd{1};
  const Server founder{scratch / "empty", node_options({etcd.urls()})};
  put_in_main(founder.client(), "k", "the group's");
  EXPECT_THAT(trouble_at(Server{scratch / "other", node_options({etcd.urls()})}, "founded without"),
              HasSubstr("founded without"));
  EXPECT_EQ(get_from_main(Server{scratch / "other"}.client(), "k"), "its own");
}

TEST_F(Group, EtcdMayAskForACertificate) {
  run_to_the_end(assent_with({"certs", "--dir", scratch.path()}));
  const EtcdCluster etcd{1, scratch.path()};
  EtcdOptions options{.urls = etcd.urls()};
  EXPECT_THAT(trouble_at(Server{scratch / "data", node_options(options)}, "certificate"),
              HasSubstr("certificate"));
  options.tls.ca = scratch / "ca.pem";
  options.tls.certificate = scratch / "server.pem";
  options.tls.key = scratch / "server.key";
  const Server node{scratch / "data", node_options(options)};
  put_in_main(node.client(), "k", "v");
  EXPECT_EQ(get_from_main(node.client(), "k"), "v");
}

TEST_F(Group, EtcdMayAskForAPassword) {
  const EtcdCluster etcd{1};
  for (const auto& [path, body] : {std::pair{"user/add", R"({"name":"root","password":"sesame"})"},
                                   {"user/grant", R"({"user":"root","role":"root"})"},
                                   {"enable", "{}"}}) {
    ASSERT_EQ(run_to_the_end({"curl", "--noproxy", "*", "--fail", "--data", body,
                              etcd.urls() + "/v3/auth/" + path})
                  .status,
              0);
  }
  EtcdOptions options{.urls = etcd.urls()};
  EXPECT_THAT(trouble_at(Server{scratch / "data", node_options(options)}, "--etcd-user"),
              HasSubstr("--etcd-user"));
  options.user = "root";
  options.password_file = scratch / "password";
  write_file(options.password_file, "sesame\r\n");
  const Server node{scratch / "data", node_options(options)};
  put_in_main(node.client(), "k", "v");
  EXPECT_EQ(get_from_main(node.client(), "k"), "v");
}

TEST_F(Group, AnUnsafeOrMistypedUrlIsRefused) {
  for (const auto& [url, cause] : {std::pair{"http://etcd.invalid:2379", "use https://"},
                                   {"https://me:secret@localhost:2379", "takes no user"},
                                   {"localhost", "is not a URL"}})
    EXPECT_THAT([&] { (Server{scratch / "data", node_options({url})}); },
                ThrowsSaying<Error>(cause));
}

TEST_F(Group, AFollowerServesProbesAndMetrics) {
  const EtcdCluster etcd{1};
  const Server leader{scratch / "leader", node_options({etcd.urls()})};
  put_in_main(leader.client(), "k", "v");
  const Port http;
  const Process follower{
      assent_with({"serve", "--data", scratch / "follower", "--listen", "127.0.0.1:0", "--etcd",
                   etcd.urls(), "--token-file", scratch / "token", "--http", http.address()}),
      scratch / "log"};
  ASSERT_TRUE(comes_to_have_followers(leader.client(), 1));
  ASSERT_TRUE(eventually([&] {
    return http.is_listening() &&
           http.exchange("GET /readyz HTTP/1.1\r\n\r\n").starts_with("HTTP/1.1 200");
  }));
  EXPECT_THAT(http.exchange("GET /metrics HTTP/1.1\r\n\r\n"),
              AllOf(HasSubstr("assent_group_leader 0"), HasSubstr(R"(role="leader")"),
                    HasSubstr("assent_group_lag_bytes{")));
}

TEST(SharedStore, OneTokenServesBothCoordinatorsAndEachKeepsItsOwnApplications) {
  const Scratch scratch;
  std::array<Cluster, 2> coordinators;
  const Words create =
      assent_with({"credential", "create", "east", "--role", "host", "--resource", "east"});
  ASSERT_EQ(
      run_to_the_end(coordinators[0].aimed(create + Words{"--out", scratch / "token"})).status, 0);
  ASSERT_EQ(
      run_to_the_end(coordinators[1].aimed(create + Words{"--from", scratch / "token"})).status, 0);
  const Process store{assent_with({"store", "--name", "east", "--data", scratch / "east",
                                   "--token-file", scratch / "token", "--coordinator",
                                   coordinators[0].address() + ',' + coordinators[1].address()}),
                      scratch / "log"};
  std::int64_t expected = 0;
  for (const Cluster& coordinator : coordinators) {
    ASSERT_TRUE(eventually([&] {
      return read_file(scratch / "log")
          .contains("is attached to the coordinator at " + coordinator.address());
    }));
    Client client = coordinator.client();
    const auto add = [&](Transaction& tx) {
      return Store{client, "main"}.add(tx, "n", 1) * Store{client, "east"}.add(tx, "n", 1);
    };
    EXPECT_EQ(client.atomically(add), ++expected);
  }
}

}  // namespace
}  // namespace assent::local
