#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/io/tls.h>
#include <assent/rpc/access.h>
#include <assent/rpc/channel.h>

namespace assent::rpc {

/// Authenticates connections, and hands the calls that they may make to handlers. Whatever a peer
/// sends, the worst that follows is an error and the end of that peer's connection.
class Server {
 public:
  /// Answers a `hello` whose credential was right.
  using Greeter = std::move_only_function<void(SessionId, Callback<Welcome>)>;
  using Farewell = std::move_only_function<void(SessionId)>;

  /// Says what was shown in a `hello` stands for. Only the failure `denied` says that it is wrong.
  using Authenticator = std::move_only_function<void(const Hello&, Callback<Credential>)>;

  /// Whoever shows `token` is an operator. At a store, so is one who shows its pass.
  Server(io::Loop& loop, std::string token, std::string store = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Replies that have not been sent are dropped, since they may no longer be true.
  ~Server();

  /// Serves `Call` with `handler(SessionId, Call, Callback<Call::Reply>)`, which may reply at any
  /// later time, even after the connection has closed. A one-way call has no callback.
  template <class Call, class Handler>
  void on(Handler handler);

  void on_hello(Greeter greeter) { greeter_ = std::move(greeter); }
  void on_close(Farewell farewell) { farewells_.push_back(std::move(farewell)); }

  /// For all other tokens and passes.
  void on_stranger(Authenticator authenticator) { authenticator_ = std::move(authenticator); }

  /// Asks about each of those again, and closes the connections of any that have been revoked.
  void review();

  /// While there is a reason, no one from outside the process is let in, or kept by `review`.
  void shut_out(std::optional<Failure> why) { shut_out_ = std::move(why); }

  /// Makes it a stand-in for a server that is elsewhere. `why` answers a `hello` that is not for
  /// any node, and each call that has no handler.
  void stand_by(std::function<Failure()> why) { standing_by_ = std::move(why); }

  /// Sessions are numbered in the order that they are accepted.
  std::unique_ptr<io::Listener> listen(const io::Address& address, const io::ServerTls& tls);

  /// Connects from inside the same loop.
  std::unique_ptr<io::Stream> connect();

  const std::string& token() const { return token_; }
  const Secret& secret() const { return secret_; }
  std::size_t connections() const { return peers_.size(); }

  /// While one of its calls is being handed over.
  const Credential& credential_of(SessionId session) const;

 private:
  class Peer;
  using PeerPtr = boost::intrusive_ptr<Peer>;
  using Method = std::move_only_function<void(Peer&, const Header&, std::string_view)>;

  enum class Origin : std::uint8_t { process, network };
  void accept(std::unique_ptr<io::Stream> stream, Origin origin);

  io::Loop& loop_;
  std::string token_;
  Secret secret_;
  std::string store_;
  Authenticator authenticator_;
  std::optional<Failure> shut_out_;
  std::function<Failure()> standing_by_;
  boost::unordered_flat_map<std::string_view, Method, std::hash<std::string_view>> methods_;
  Greeter greeter_;
  std::vector<Farewell> farewells_;
  std::map<SessionId, PeerPtr> peers_;
  /// Those that have yet to authenticate.
  std::set<SessionId> strangers_;
  /// By the numbers of the credential and of the client.
  std::map<std::pair<std::int32_t, std::int64_t>, Peer*> by_client_;
  std::int64_t accepted_ = 0;
};

/// One connection. The callbacks of its calls keep it in memory, but not open.
class Server::Peer final : public boost::intrusive_ref_counter<Peer, boost::thread_unsafe_counter>,
                           private Channel::Observer {
 public:
  Peer(Server& server, SessionId session, std::unique_ptr<io::Stream> stream, Origin origin);

  SessionId session() const { return session_; }
  const Credential& credential() const { return credential_.value(); }
  void fall_silent();
  void displace();
  void review();

  /// The callback that answers a call.
  template <class Call>
  Callback<typename Call::Reply> responder(std::int32_t sequence) {
    using Reply = typename Call::Reply;
    ++unanswered_;
    return [peer = PeerPtr{this}, sequence](const Result<Reply>& result) {
      --peer->unanswered_;
      if (!result) return peer->send_failure(Call::method, sequence, result.failure());
      if (!peer->channel_) return;
      peer->channel_->send(Call::method, TMessageType::T_REPLY, sequence, [&](Encoder& out) {
        if constexpr (!std::is_same_v<Reply, Nothing>) out.field(0, *result);
        out.stop();
      });
    };
  }

  /// Answers a call whose arguments could not be read.
  void reject(const Header& header, const Failure& why);

  /// Logs who makes an operator's call, once for each run of the same one.
  void note(std::string_view method);

  /// Answers one that its credential may not make.
  void deny(const Header& header, const Failure& why);

 private:
  void on_message(const Header& header, std::string_view body) override;
  void on_closed(const std::string& why) override;
  void greet(const Header& header, std::string_view body);
  void admit(const Hello& hello, std::int32_t sequence, const Result<Credential>& credential);
  void turn_away(std::string_view method, std::int32_t sequence, const Failure& why);
  void send_failure(std::string_view method, std::int32_t sequence, const Failure& failure);

  Server& server_;
  SessionId session_;
  Origin origin_;
  std::unique_ptr<Channel> channel_;
  /// How it began, unless that was with the server's own token.
  std::optional<Hello> shown_;
  std::optional<Credential> credential_;
  bool is_under_review_ = false;
  std::string_view last_noted_;
  std::int64_t client_ = 0;
  std::size_t unanswered_ = 0;
  io::Timer hello_deadline_;
};

template <class Call, class Handler>
void Server::on(Handler handler) {
  methods_[Call::method] = [this, need = need_of(Call::method), handler = std::move(handler)](
                               Peer& peer, const Header& header, std::string_view body) mutable {
    Result<Call> call = decode<Call>(body, limits::list_items);
    if (!call) return peer.reject(header, call.failure());
    if (peer.credential().role != CredentialRole::operator_) {
      const Result<> allowed = check_access(peer.credential(), need, secret_, *call);
      if (!allowed) return peer.deny(header, allowed.failure());
    }
    if (need == Need::operating) peer.note(Call::method);
    if constexpr (std::is_same_v<typename Call::Reply, OneWay>) {
      handler(peer.session(), std::move(*call));
    } else {
      handler(peer.session(), std::move(*call), peer.responder<Call>(header.sequence));
    }
  };
}

}  // namespace assent::rpc
