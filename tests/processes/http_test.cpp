// The HTTP port. tests/outside has the page itself, in a browser.

#include <fmt/ranges.h>

#include <assent/admin.h>
#include <assent/conversations.h>
#include <assent/local/cluster.h>
#include <assent/store.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent::local {
namespace {

class Http : public testing::Test {
 protected:
  Http() {
    EXPECT_TRUE(eventually([&] { return http.is_listening(); }));
  }

  std::string ask(const std::string& request, const Words& headers = {}) const {
    return http.exchange(fmt::format("{} HTTP/1.1\r\n{}\r\n", request, fmt::join(headers, "")));
  }

  static auto has_status(int code) { return testing::StartsWith(fmt::format("HTTP/1.1 {}", code)); }

  static std::string bearer(const std::filesystem::path& file) {
    return "Authorization: Bearer " + read_file(file).substr(0, 64) + "\r\n";
  }

  std::string bearer_for(CredentialRole role, const Words& resources = {}) const {
    const std::string name = fmt::format("role-{}", std::to_underlying(role));
    Admin{client}.create_credential({name, role, resources}, scratch / name);
    return bearer(scratch / name);
  }

  Scratch scratch;
  Port http;
  Cluster cluster{{}, {"--http", http.address()}};
  Client client = cluster.client();
  std::string root = bearer(cluster.token_file());
};

TEST_F(Http, ProbesAndThePageNeedNoCredential) {
  for (const char* request : {"GET /healthz", "GET /readyz", "HEAD /readyz", "GET /main.js"})
    EXPECT_THAT(ask(request), has_status(200)) << request;
  EXPECT_THAT(ask("GET /"), HasSubstr("Content-Security-Policy: default-src 'self'"));
  EXPECT_THAT(ask("GET /other"), has_status(404));
  EXPECT_THAT(ask("DELETE /healthz"), has_status(405));
  for (const std::string& bad : Words{"\x01", "GET /%zz", "GET /" + std::string(20'000, 'x')})
    EXPECT_THAT(ask(bad), has_status(400));
}

TEST_F(Http, LookingNeedsACredentialAndActingAnOperators) {
  const Transaction tx = client.begin();
  const std::string resolve = fmt::format("/api/resolve?id={}&outcome=aborted", tx.id());
  const std::string reader = bearer_for(CredentialRole::read_only);
  EXPECT_THAT(ask("GET /api/status"), has_status(401));
  EXPECT_THAT(ask("GET /api/status", {"Authorization: Bearer guess\r\n"}), has_status(401));
  EXPECT_THAT(ask("GET /api/status", {bearer_for(CredentialRole::host, {"east"})}),
              has_status(403));
  EXPECT_THAT(ask("GET /api/status", {reader}), has_status(200));
  EXPECT_THAT(ask("POST " + resolve, {reader}), has_status(403));
  EXPECT_THAT(ask("POST " + resolve, {bearer_for(CredentialRole::application)}), has_status(403));
  EXPECT_THAT(ask("GET " + resolve, {root}), has_status(400));
  for (const char* elsewhere :
       {"Origin: http://evil.example\r\n", "Origin: null\r\n", "Sec-Fetch-Site: same-site\r\n"})
    EXPECT_THAT(ask("POST " + resolve, {root, "Host: localhost\r\n", elsewhere}), has_status(403));
  EXPECT_EQ(client.outcome(tx.id()), Outcome::pending);

  EXPECT_THAT(ask("POST " + resolve, {root, "Host: localhost\r\n", "Origin: http://localhost\r\n"}),
              has_status(200));
  EXPECT_EQ(client.outcome(tx.id()), Outcome::aborted);
  EXPECT_THAT(cluster.log(Cluster::coordinator),
              HasSubstr(R"("server" used the console to resolve)"));
}

TEST_F(Http, MetricsAreOpenOnlyToThisMachine) {
  Conversations{client}.create_queue("orders");
  for (int i = 0; i < 3; ++i)
    client.atomically([&](Transaction& tx) { Store{client, "main"}.add(tx, "n", 1); });
  EXPECT_THAT(ask("GET /metrics", {"Host: " + http.address() + "\r\n"}),
              AllOf(HasSubstr("\nassent_transactions_total{outcome=\"committed\"} 3\n"),
                    HasSubstr("\nassent_commit_seconds_bucket{le=\"+Inf\"} 3\n"),
                    HasSubstr("\nassent_queue_messages{queue=\"orders\"} 0\n")));
  EXPECT_THAT(ask("GET /metrics", {"Host: 127.evil.example\r\n"}), has_status(401));
  EXPECT_THAT(ask("GET /metrics", {"Host: db.example\r\n", root}), has_status(200));
}

TEST_F(Http, AStoreIsReadyOnlyWhileItIsAttached) {
  const Port port;
  cluster.start("east", {.environment = {"ASSENT_HTTP=" + port.address()}});
  const auto says = [&](const std::string& path, int code) {
    return eventually([&] {
      return port.is_listening() &&
             testing::Matches(has_status(code))(port.exchange("GET " + path + " HTTP/1.0\r\n\r\n"));
    });
  };
  EXPECT_TRUE(says("/readyz", 200));
  cluster.stop(Cluster::coordinator);
  EXPECT_TRUE(says("/readyz", 503));
  EXPECT_TRUE(says("/healthz", 200));
  EXPECT_TRUE(says("/metrics", 200));
}

}  // namespace
}  // namespace assent::local
