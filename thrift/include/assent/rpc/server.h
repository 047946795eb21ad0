#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/rpc/channel.h>
#include <assent/rpc/messages.h>

namespace assent::rpc {

/// Authenticates connections and hands their calls to handlers. Whatever a peer sends, the worst
/// that follows is an error and the end of that peer's connection.
class Server {
 public:
  /// Answers a `hello` whose credential was right.
  using Greeter = absl::AnyInvocable<void(SessionId, Callback<Welcome>)>;
  using Farewell = absl::AnyInvocable<void(SessionId)>;

  Server(io::Loop& loop, std::string credential);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Serves `Call` with `handler(SessionId, Call, Callback<Call::Reply>)`, which may reply at any
  /// later time, even after the connection has closed. A one-way call has no callback.
  template <class Call, class Handler>
  void on(Handler handler);

  void on_hello(Greeter greeter) { greeter_ = std::move(greeter); }
  void on_close(Farewell farewell) { farewells_.push_back(std::move(farewell)); }

  /// Sessions are numbered in the order that they are accepted.
  void accept(std::unique_ptr<io::Stream> stream);

  /// Connects from inside the same loop.
  std::unique_ptr<io::Stream> connect();

  const std::string& credential() const { return credential_; }

 private:
  class Peer;
  using PeerPtr = boost::intrusive_ptr<Peer>;
  using Method = absl::AnyInvocable<void(Peer&, const Header&, std::string_view)>;

  io::Loop& loop_;
  std::string credential_;
  boost::unordered_flat_map<std::string_view, Method, std::hash<std::string_view>> methods_;
  Greeter greeter_;
  std::vector<Farewell> farewells_;
  std::map<SessionId, PeerPtr> peers_;
  std::map<std::int64_t, Peer*> by_client_;
  std::int64_t accepted_ = 0;
};

/// One connection. The callbacks of its calls keep it in memory, but not open.
class Server::Peer final : public boost::intrusive_ref_counter<Peer, boost::thread_unsafe_counter>,
                           private Channel::Observer {
 public:
  Peer(Server& server, SessionId session, std::unique_ptr<io::Stream> stream);

  SessionId session() const { return session_; }
  void disconnect() { channel_.reset(); }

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

 private:
  void on_message(const Header& header, std::string_view body) override;
  void on_closed(const std::string& why) override;
  void greet(const Header& header, std::string_view body);
  Result<Hello> authenticate(const Header& header, std::string_view body) const;
  void send_failure(std::string_view method, std::int32_t sequence, const Failure& failure);

  Server& server_;
  SessionId session_;
  std::unique_ptr<Channel> channel_;
  bool authenticated_ = false;
  std::int64_t client_ = 0;
  std::size_t unanswered_ = 0;
  io::Timer hello_deadline_;
};

template <class Call, class Handler>
void Server::on(Handler handler) {
  methods_[Call::method] = [handler = std::move(handler)](Peer& peer, const Header& header,
                                                          std::string_view body) mutable {
    Result<Call> call = decode<Call>(body, limits::list_items);
    if (!call) return peer.reject(header, call.failure());
    if constexpr (std::is_same_v<typename Call::Reply, OneWay>) {
      handler(peer.session(), std::move(*call));
    } else {
      handler(peer.session(), std::move(*call), peer.responder<Call>(header.sequence));
    }
  };
}

}  // namespace assent::rpc
