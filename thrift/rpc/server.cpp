#include <algorithm>
#include <openssl/crypto.h>

#include <assent/logging.h>
#include <assent/rpc/server.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

constexpr std::chrono::seconds hello_timeout{10};

/// Takes the same time however much of the guess is right.
bool matches(std::string_view guess, std::string_view secret) {
  return guess.size() == secret.size() &&
         CRYPTO_memcmp(guess.data(), secret.data(), secret.size()) == 0;
}

}  // namespace

Server::Server(io::Loop& loop, std::string credential)
    : loop_{loop},
      credential_{std::move(credential)},
      greeter_{[](SessionId, Callback<Welcome> done) { done(Welcome{}); }} {
  on<Ping>([](SessionId, Ping, Callback<> done) { done({}); });
}

Server::~Server() {
  for (const auto& [session, peer] : peers_) peer->disconnect();
}

void Server::accept(std::unique_ptr<io::Stream> stream) {
  const SessionId session{++accepted_};
  peers_.emplace(session, new Peer{*this, session, std::move(stream)});
}

std::unique_ptr<io::Stream> Server::connect() {
  auto [near, far] = io::make_pipe(loop_);
  accept(std::move(far));
  return std::move(near);
}

Server::Peer::Peer(Server& server, SessionId session, std::unique_ptr<io::Stream> stream)
    : server_{server},
      session_{session},
      channel_{new Channel{server.loop_, std::move(stream), Channel::Side::server, *this}},
      hello_deadline_{server.loop_, [this] {
                        if (channel_) channel_->close("it never said hello");
                      }} {
  hello_deadline_.after(hello_timeout);
}

void Server::Peer::reject(const Header& header, const Failure& why) {
  const std::string message =
      fmt::format("the call to {} is refused: {}", text::quoted(header.method), why.message);
  // A one-way call has no reply to carry the error, and its caller would not know of the loss.
  if (header.type == TMessageType::T_ONEWAY) return channel_->close(message);
  channel_->send_protocol_error(header, message);
}

void Server::Peer::on_message(const Header& header, std::string_view body) {
  if (!authenticated_) return greet(header, body);

  const auto method = server_.methods_.find(header.method);
  if (method == server_.methods_.end()) {
    return reject(header, {ErrorKind::invalid, "this server has no such method, after hello"});
  }
  if (unanswered_ >= limits::calls_in_flight && header.type == TMessageType::T_CALL) {
    return send_failure(header.method, header.sequence,
                        fail(ErrorKind::overloaded, "this connection has {} calls in flight",
                             limits::calls_in_flight));
  }
  method->second(*this, header, body);
}

void Server::Peer::on_closed(const std::string& why) {
  logging::debug("connection {} ended: {}", static_cast<std::int64_t>(session_), why);
  const PeerPtr self{this};
  disconnect();
  server_.peers_.erase(session_);
  if (!authenticated_) return;
  server_.by_client_.erase(client_);
  for (Farewell& farewell : server_.farewells_) farewell(session_);
}

void Server::Peer::greet(const Header& header, std::string_view body) {
  const Result<Hello> hello = authenticate(header, body);
  if (!hello) {
    send_failure(header.method, header.sequence, hello.failure());
    return channel_->close(hello.failure().message);
  }
  if (const auto earlier = server_.by_client_.find(hello->client);
      earlier != server_.by_client_.end())
    earlier->second->on_closed("its client has connected again");
  client_ = hello->client;
  if (client_ != 0) server_.by_client_[client_] = this;
  authenticated_ = true;
  hello_deadline_.cancel();
  channel_->trust();
  channel_->set_patience(std::clamp<milliseconds>(hello->patience, {}, limits::timeout));
  server_.greeter_(session_, responder<Hello>(header.sequence));
}

Result<Hello> Server::Peer::authenticate(const Header& header, std::string_view body) const {
  if (header.method != Hello::method) {
    return fail(ErrorKind::denied, "the first call must be hello, not {}",
                text::quoted(header.method));
  }
  Result<Hello> hello = decode<Hello>(body);
  if (!hello) return fail(ErrorKind::denied, "the hello is malformed: {}", hello.failure().message);
  if (hello->version != protocol_version) {
    return fail(ErrorKind::denied, "the client speaks protocol version {}, and the server {}",
                hello->version, protocol_version);
  }
  if (!matches(text::trimmed(hello->credential), server_.credential_)) {
    return fail(ErrorKind::denied,
                "the token is wrong; use a copy of the server's token file (--token-file)");
  }
  return hello;
}

void Server::Peer::send_failure(std::string_view method, std::int32_t sequence,
                                const Failure& failure) {
  if (!channel_) return;
  channel_->send(method, TMessageType::T_REPLY, sequence, [&](Encoder& out) {
    out.field(1, failure);
    out.stop();
  });
}

}  // namespace assent::rpc
