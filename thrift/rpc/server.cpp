#include <algorithm>

#include <assent/logging.h>
#include <assent/rpc/server.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

void write_failure(Encoder& out, const Failure& failure) {
  out.field(1, failure);
  out.stop();
}

/// A framed answer to a `hello` that came in the clear.
std::string tls_refusal() {
  std::string message;
  {
    Encoder out{message};
    out.header(Hello::method, TMessageType::T_REPLY, 0);
    write_failure(
        out, {ErrorKind::denied,
              "it speaks only TLS; name the authority that signed its certificate (--tls-ca)"});
  }
  return encode(message);
}

Result<Hello> read_hello(const Header& header, std::string_view body) {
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
  return hello;
}

}  // namespace

Server::Server(io::Loop& loop, std::string token, std::string store)
    : loop_{loop},
      token_{std::move(token)},
      secret_{Secret::of(token_)},
      store_{std::move(store)},
      authenticator_{[](const Hello&, Callback<Credential> done) { done(wrong_token()); }},
      greeter_{[](SessionId, Callback<Welcome> done) { done(Welcome{}); }} {
  on<Ping>([](SessionId, Ping, Callback<> done) { done({}); });
}

Server::~Server() {
  for (const auto& [session, peer] : peers_) peer->fall_silent();
}

void Server::review() {
  for (const auto& [session, peer] : peers_) peer->review();
}

std::unique_ptr<io::Listener> Server::listen(const io::Address& address, const io::ServerTls& tls) {
  return loop_.listen(address, [this, tls, refusal = tls_refusal()](auto stream) {
    if (strangers_.size() >= limits::strangers) peers_.at(*strangers_.begin())->displace();
    accept(tls.accept(loop_, std::move(stream), refusal), Origin::network);
  });
}

const Credential& Server::credential_of(SessionId session) const {
  return peers_.at(session)->credential();
}

void Server::accept(std::unique_ptr<io::Stream> stream, Origin origin) {
  const SessionId session{++accepted_};
  peers_.emplace(session, new Peer{*this, session, std::move(stream), origin});
  if (origin == Origin::network) strangers_.insert(session);
}

std::unique_ptr<io::Stream> Server::connect() {
  auto [near, far] = io::make_pipe(loop_);
  accept(std::move(far), Origin::process);
  return std::move(near);
}

Server::Peer::Peer(Server& server, SessionId session, std::unique_ptr<io::Stream> stream,
                   Origin origin)
    : server_{server},
      session_{session},
      origin_{origin},
      channel_{new Channel{server.loop_, std::move(stream), Channel::Side::server, *this}},
      hello_deadline_{server.loop_, [this] {
                        if (channel_) channel_->close("it never said hello");
                      }} {
  hello_deadline_.after(limits::time_to_authenticate);
}

void Server::Peer::fall_silent() {
  if (channel_) channel_->drop_unsent();
  channel_.reset();
}

void Server::Peer::displace() {
  channel_->stream().cut();
  on_closed("too many connections had yet to say hello");
}

void Server::Peer::review() {
  if (server_.shut_out_ && origin_ == Origin::network)
    return channel_->close(server_.shut_out_->message);
  if (!credential_ || !shown_ || std::exchange(is_under_review_, true)) return;
  server_.authenticator_(*shown_, [self = PeerPtr{this}](const Result<Credential>& credential) {
    self->is_under_review_ = false;
    if (self->channel_ && !credential && credential.failure().kind == ErrorKind::denied)
      self->channel_->close("its credential was revoked");
  });
}

void Server::Peer::note(std::string_view method) {
  if (origin_ == Origin::network && std::exchange(last_noted_, method) != method)
    logging::info("the operator \"{}\" called {}", credential().name, method);
}

void Server::Peer::deny(const Header& header, const Failure& why) {
  if (header.type == TMessageType::T_ONEWAY) return reject(header, why);
  send_failure(header.method, header.sequence, why);
}

void Server::Peer::reject(const Header& header, const Failure& why) {
  const std::string message =
      fmt::format("the call to {} is refused: {}", text::quoted(header.method), why.message);
  // A one-way call has no reply to carry the error, and its caller would not know of the loss.
  if (header.type == TMessageType::T_ONEWAY) return channel_->close(message);
  channel_->send_protocol_error(header, message);
}

void Server::Peer::on_message(const Header& header, std::string_view body) {
  if (!credential_) return greet(header, body);

  const auto method = server_.methods_.find(header.method);
  if (method == server_.methods_.end()) {
    if (server_.standing_by_) return deny(header, server_.standing_by_());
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
  channel_.reset();
  server_.peers_.erase(session_);
  server_.strangers_.erase(session_);
  if (!credential_) return;
  server_.by_client_.erase({credential_->number, client_});
  for (Farewell& farewell : server_.farewells_) farewell(session_);
}

void Server::Peer::greet(const Header& header, std::string_view body) {
  Result<Hello> hello = shown_ ? Failure{ErrorKind::denied, "wait for the answer to hello"}
                               : read_hello(header, body);
  if (!hello) return turn_away(header.method, header.sequence, hello.failure());
  if (server_.shut_out_ && origin_ == Origin::network)
    return turn_away(header.method, header.sequence, *server_.shut_out_);

  if (server_.standing_by_ && !hello->purpose.value_or(Purpose{}).any_node)
    return turn_away(header.method, header.sequence, server_.standing_by_());

  hello->credential = std::string{text::trimmed(hello->credential)};
  if (server_.secret_.is_proved_by(hello->credential, server_.store_))
    return admit(*hello, header.sequence, servers_own_credential());
  shown_ = *hello;
  server_.authenticator_(*hello, [self = PeerPtr{this}, hello = *hello, sequence = header.sequence](
                                     const Result<Credential>& credential) {
    if (self->channel_) self->admit(hello, sequence, credential);
  });
}

void Server::Peer::admit(const Hello& hello, std::int32_t sequence,
                         const Result<Credential>& credential) {
  if (!credential) return turn_away(Hello::method, sequence, credential.failure());
  const std::pair client{credential->number, hello.client};
  if (const auto earlier = server_.by_client_.find(client); earlier != server_.by_client_.end())
    earlier->second->on_closed("its client has connected again");
  client_ = hello.client;
  if (client_ != 0) server_.by_client_[client] = this;
  credential_ = *credential;
  server_.strangers_.erase(session_);
  hello_deadline_.cancel();
  channel_->trust();
  channel_->set_patience(std::clamp<milliseconds>(hello.patience, {}, limits::timeout));
  server_.greeter_(session_, responder<Hello>(sequence));
}

void Server::Peer::turn_away(std::string_view method, std::int32_t sequence, const Failure& why) {
  send_failure(method, sequence, why);
  channel_->close(why.message);
}

void Server::Peer::send_failure(std::string_view method, std::int32_t sequence,
                                const Failure& failure) {
  if (!channel_) return;
  channel_->send(method, TMessageType::T_REPLY, sequence,
                 [&](Encoder& out) { write_failure(out, failure); });
}

}  // namespace assent::rpc
