// What a server does with peers that break the protocol.

#include <list>
#include <netinet/in.h>
#include <random>
#include <sys/resource.h>
#include <sys/socket.h>

#include <assent/limits.h>
#include <assent/local/cluster.h>
#include <assent/rpc/codec.h>
#include <assent/rpc/messages.h>
#include <assent/store.h>
#include <assent/text.h>

#include "support/matchers.h"

namespace assent::local {
namespace {

using namespace std::string_literals;

std::string frame(const std::string& body) {
  std::string bytes;
  rpc::Encoder{bytes}.write(body);
  return bytes;
}

std::string message(std::string_view method, const std::string& arguments) {
  std::string header;
  rpc::Encoder{header}.header(method, rpc::TMessageType::T_CALL, 0);
  return frame(header + arguments);
}

template <class Call>
std::string message(const Call& call) {
  return message(Call::method, rpc::encode(call));
}

class RawConnection {
 public:
  explicit RawConnection(const Port& port) {
    const sockaddr_in address{AF_INET, htons(port.number()), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  RawConnection(const RawConnection&) = delete;
  RawConnection& operator=(const RawConnection&) = delete;
  ~RawConnection() { close(socket_); }

  void send(const std::string& bytes) const {
    ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  /// Fewer only if the connection closes.
  std::string receive(std::size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(static_cast<std::size_t>(
        std::max(recv(socket_, bytes.data(), size, MSG_WAITALL), ssize_t{0})));
    return bytes;
  }

  std::string receive_frame() const {
    return receive(static_cast<std::size_t>(*rpc::decode<std::int32_t>(receive(4))));
  }

  std::string exchange(const std::string& bytes) const {
    send(bytes);
    return receive_frame();
  }

  bool is_closed() const { return receive(1).empty(); }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

class Wire : public testing::Test {
 protected:
  Wire() { store.put(bystander, "k", "v"); }

  /// Whatever the test did, it must not have harmed this transaction or its connections.
  void TearDown() override { EXPECT_NO_THROW(bystander.commit()); }

  std::string hello() const {
    return message(rpc::Hello{rpc::protocol_version, read_file(cluster.token_file())});
  }
  std::vector<const Port*> ports() const {
    return {&cluster.port(Cluster::coordinator), &cluster.port("east")};
  }

  Port http;
  Cluster cluster{{"east"}, {"--http", http.address()}};
  Client client = cluster.client();
  Store store{client, "east"};
  Transaction bystander = client.begin();
};

TEST_F(Wire, ABadStartIsAnsweredAndEndsTheConnection) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"GET / HTTP/1.1\r\n\r\n", "use Thrift's framed transport"},
      {frame("\x82\x21garbage"), "not in Thrift's binary protocol"},
      {frame(""), "not in Thrift's binary protocol"},
      {message(rpc::Ping{}), "the first call must be hello"},
      {message(rpc::Hello{1, "guess"}), "the token is wrong"},
      {message(rpc::Hello{1, ""}), "the token is wrong"},
      {message(rpc::Hello{2, "guess"}), "protocol version 2"},
      {message(rpc::Hello{1, std::string(5000, 'x')}), "over the limit of 4096"}};
  for (const Port* port : ports()) {
    for (const auto& [bytes, complaint] : cases) {
      const RawConnection connection{*port};
      EXPECT_THAT(connection.exchange(bytes), HasSubstr(complaint));
      connection.send(hello());
      EXPECT_TRUE(connection.is_closed());
    }
  }
}

TEST_F(Wire, ABadCallIsAnsweredAndTheConnectionGoesOn) {
  const RawConnection connection{cluster.port(Cluster::coordinator)};
  connection.exchange(hello());
  EXPECT_THAT(connection.exchange(message("frobnicate", "\0"s)), HasSubstr("no such method"));
  EXPECT_THAT(connection.exchange(message("locate", "\x0b\0\x01\x7f\xff\xff\xff"s)),
              HasSubstr("ends early"));
  EXPECT_THAT(connection.exchange(message(rpc::Commit{bystander.id()})),
              HasSubstr("not minted on this connection"));
  EXPECT_THAT(connection.exchange(message(rpc::Get{{"nowhere"}})),
              HasSubstr("no store named \"nowhere\""));
  EXPECT_THAT(connection.exchange(message(rpc::Poll{"east"})),
              HasSubstr("not attached on this connection"));
  EXPECT_THAT(connection.exchange(message(rpc::Attach{{"east"}})),
              HasSubstr("another process is hosting"));
  EXPECT_THAT(connection.exchange(message(rpc::Locate{"east"})),
              HasSubstr(cluster.port("east").address()));
}

TEST_F(Wire, AnOversizedFrameIsAnsweredThoughItsSenderIsStillSending) {
  const RawConnection connection{cluster.port("east")};
  connection.exchange(hello());
  EXPECT_THAT(connection.exchange(frame(std::string(limits::frame_bytes + 1, 'x'))),
              HasSubstr("over the limit of 16777216"));
}

TEST_F(Wire, DamagedCallsHarmNoOneElse) {
  const TxId other{bystander.id().log, Epoch{1}, SessionId{1000}, 1};
  const std::vector<std::string> calls{
      message(rpc::Commit{other, {{"main"}}}),
      message(rpc::Join{other}),
      message(rpc::Abort{other, {"main"}}),
      message(rpc::Put{{"main", other}, "k", "v"}),
      message(rpc::Scan{{"main", other}, "a", "b", 5}),
      message(rpc::Attach{{.resource = "x", .prepared = {other}, .committed = {other}}}),
      message(rpc::Poll{"x", 1ms}),
      message(rpc::AskOutcome{other})};
  std::minstd_rand random{1};
  const RawConnection connection{cluster.port(Cluster::coordinator)};
  connection.exchange(hello());
  constexpr std::size_t header_bytes = 24;
  for (int i = 0; i < 5000; ++i) {
    std::string call = calls[random() % calls.size()];
    call[header_bytes + random() % (call.size() - header_bytes)] = static_cast<char>(random());
    connection.send(call);
  }
  connection.send(message(rpc::Ping{}));
  while (connection.receive_frame().substr(8, 4) != "ping") {
  }
}

TEST_F(Wire, AClientThatDoesNotReadIsMadeToWaitAndLosesNothing) {
  client.atomically([&](Transaction& tx) { store.put(tx, "big", std::string(limits::mib, 'x')); });
  const RawConnection connection{cluster.port("east")};
  connection.exchange(hello());
  constexpr int requests = 600;
  std::string burst;
  for (int i = 0; i < requests; ++i) burst += message(rpc::Get{{"east", {.sequence = 1}}, "big"});

  const double before = cluster.process("east").resident_mb();
  connection.send(burst);
  connection.receive_frame();
  store.put(bystander, "meanwhile", "v");
  EXPECT_LT(cluster.process("east").resident_mb() - before, 300);
  for (int i = 1; i < requests; ++i) ASSERT_GT(connection.receive_frame().size(), limits::mib);
}

TEST_F(Wire, ConnectionsThatNeverAuthenticateAreBoundedInNumberAndTime) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  ASSERT_TRUE(eventually([&] { return http.is_listening(); }));

  std::list<RawConnection> strangers;
  for (const Port* port : {&cluster.port(Cluster::coordinator), &std::as_const(http)}) {
    const Instant began = std::chrono::steady_clock::now();
    const RawConnection first{*port};
    for (std::size_t i = 0; i < limits::strangers; ++i) strangers.emplace_back(*port);
    EXPECT_TRUE(first.is_closed());
    EXPECT_LT(std::chrono::steady_clock::now() - began, limits::time_to_authenticate);
  }
  EXPECT_THAT(RawConnection{cluster.port(Cluster::coordinator)}.exchange(hello()),
              HasSubstr("hello"));
  EXPECT_THAT(http.exchange("GET /healthz HTTP/1.0\r\n\r\n"), HasSubstr("200 OK"));
  EXPECT_TRUE(std::ranges::all_of(strangers, &RawConnection::is_closed));
}

}  // namespace
}  // namespace assent::local
