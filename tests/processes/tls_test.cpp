#include <assent/admin.h>
#include <assent/io/blocking.h>
#include <assent/io/real_loop.h>
#include <assent/io/tls.h>
#include <assent/server.h>
#include <assent/store.h>
#include <assent/store_server.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent::local {
namespace {

namespace fs = std::filesystem;

class Tls : public testing::Test {
 protected:
  TlsOptions make_certs(const std::string& folder, const Words& more = {}) const {
    const fs::path dir = scratch / folder;
    EXPECT_EQ(run_to_the_end(assent_with({"certs", "--dir", dir}) + more).errors, "");
    return {dir / "server.pem", dir / "server.key", dir / "ca.pem"};
  }

  Server start(const TlsOptions& options, const std::string& listen = "127.0.0.1:0") const {
    return Server{scratch / "data", {.listen = listen, .token_file = token, .tls = options}};
  }

  auto status_of(const std::string& address, const fs::path& ca) const {
    return [=, this] { Admin{Client{address, {token, ca}}}.status(); };
  }

  Scratch scratch;
  fs::path token = scratch / "token";
  TlsOptions tls = make_certs("certs");
};

TEST_F(Tls, NoPortOpensBeyondLoopbackWithoutIt) {
  for (const Words& command : {Words{"serve", "--listen", "0.0.0.0:0"},
                               {"serve", "--listen", "[::]:0"},
                               {"serve", "--listen", "127.0.0.1:0", "--http", "0.0.0.0:0"},
                               {"store", "--name", "east", "--listen", "0.0.0.0:0"}}) {
    const Finished refused = run_to_the_end(
        assent_with(command) + Words{"--data", scratch / command[0], "--token-file", token});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.errors, HasSubstr("is beyond loopback, so it needs TLS"));
  }
}

TEST_F(Tls, CarriesTransactionsOfAnySizeToTheCoordinatorAndItsStores) {
  const Server server = start(tls);
  const StoreServer east{{.name = "east",
                          .data = scratch / "east",
                          .coordinator = server.address(),
                          .token_file = token,
                          .tls = tls}};
  ASSERT_TRUE(eventually([&] { return Admin{east.client()}.status().is_ready; }));
  Client remote{server.address(), {token, tls.ca}};
  Client embedded = server.client();
  for (const std::size_t size : {std::size_t{1}, 16 * limits::kib, limits::value_bytes}) {
    const std::string value(size, 'x');
    remote.atomically([&](Transaction& tx) {
      Store{remote, "main"}.put(tx, "k", value);
      Store{remote, "east"}.put(tx, "k", value);
    });
    EXPECT_EQ(
        embedded.atomically([&](Transaction& tx) { return Store{embedded, "east"}.get(tx, "k"); }),
        value);
  }
}

TEST_F(Tls, AClientTrustsOnlyItsAuthorityAndTheNameThatItDialed) {
  const Server server = start(tls, "127.0.0.2:0");
  EXPECT_THAT(status_of(server.address(), tls.ca), ThrowsSaying<Error>("IP address mismatch"));
  EXPECT_THAT(status_of(server.address(), make_certs("others", {"127.0.0.2"}).ca),
              ThrowsSaying<Error>("name the authority that signed it"));
}

TEST_F(Tls, AnAuthorityGoesOnToSignMoreCertificates) {
  make_certs("certs", {"--name", "second", "127.0.0.2", "db.example"});
  const Server server =
      start({scratch / "certs/second.pem", scratch / "certs/second.key"}, "127.0.0.2:0");
  EXPECT_NO_THROW(status_of(server.address(), tls.ca)());
  EXPECT_THAT(run_to_the_end(assent_with({"certs", "--dir", scratch / "certs"})).errors,
              HasSubstr("exists already"));
  EXPECT_THAT(
      run_to_the_end(assent_with({"certs", "--dir", scratch / "x", "a,IP:10.0.0.1"})).errors,
      HasSubstr("is not a host name"));
}

TEST_F(Tls, EachSideSaysSoIfOnlyOneSpeaksIt) {
  {
    const Server server = start(tls);
    EXPECT_THAT(status_of(server.address(), ""), ThrowsSaying<Error>("it speaks only TLS"));
  }
  const Server plain = start({});
  EXPECT_THAT(status_of(plain.address(), tls.ca), ThrowsSaying<Error>("it does not speak TLS"));
}

/// As if it led to another machine.
class DistantStream final : public io::Stream {
 public:
  explicit DistantStream(std::string& sent) : sent_{sent} {}
  void start(Observer& /*observer*/) override {}
  void write(std::string& bytes) override { sent_ += std::exchange(bytes, {}); }
  bool is_loopback() const override { return false; }

 private:
  std::string& sent_;
};

TEST_F(Tls, NothingLeavesTheMachineInTheClearThoughNoAuthorityIsNamed) {
  struct : io::Stream::Observer {
    void on_bytes(std::string_view /*bytes*/) override {}
    void on_sent() override {}
    void on_closed(const std::string& /*why*/) override {}
  } deaf;
  const auto loop = io::start_loop("test");
  std::string sent;
  io::run_on(*loop, [&] {
    const auto stream =
        io::ClientTls{}.connect(*loop, std::make_unique<DistantStream>(sent), "db.example");
    stream->start(deaf);
    std::string secret = "the token";
    stream->write(secret);
  });
  EXPECT_THAT(sent, AllOf(testing::StartsWith("\x16\x03"), Not(HasSubstr("the token"))));
}

TEST_F(Tls, WrongFilesAreNamed) {
  EXPECT_THAT([&] { start({tls.certificate}); },
              ThrowsSaying<Error>("both a certificate and its key"));
  EXPECT_THAT([&] { start({scratch / "none", tls.key}); },
              ThrowsSaying<Error>("No such file or directory (--tls-cert)"));
  EXPECT_THAT([&] { start({tls.certificate, scratch / "certs/ca.key"}); },
              ThrowsSaying<Error>("mismatch (--tls-key)"));
  EXPECT_THAT(status_of("localhost:1", tls.key), ThrowsSaying<Error>("(--tls-ca)"));
}

TEST_F(Tls, SecretsAndDataAreForTheirOwnerOnly) {
  fs::create_directory(scratch / "data");
  start(tls);
  for (const fs::path& path :
       {scratch / "data", scratch / "data/db", token, tls.key, scratch / "certs/ca.key"})
    EXPECT_EQ(fs::status(path).permissions() & (fs::perms::group_all | fs::perms::others_all),
              fs::perms::none)
        << path;
  for (const fs::path& secret : {token, tls.key}) {
    fs::permissions(secret, fs::perms::others_read, fs::perm_options::add);
    EXPECT_THAT([&] { start(tls); },
                ThrowsSaying<Error>("every user can read the secret in \"" + secret.string()));
  }
}

}  // namespace
}  // namespace assent::local
