#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/io/tls.h>
#include <assent/rpc/channel.h>
#include <assent/rpc/messages.h>

namespace assent::rpc {

class Server;

/// A way to reach a server.
struct Route {
  /// For messages, such as "the coordinator at localhost:7460".
  std::string description;
  std::function<void(Callback<std::unique_ptr<io::Stream>>)> dial;
  /// Asked at each connection, since a server's first start may be what makes the credential.
  std::function<Result<std::string>()> credential;
  /// For the stores that the server names, too.
  io::ClientTls tls;
};

/// To the first of `addresses` that answers. `what` is the start of the description.
Route route_over_network(io::Loop& loop, std::string_view what, std::vector<io::Address> addresses,
                         std::function<Result<std::string>()> credential, io::ClientTls tls = {});

/// To a store, which is shown a pass and not the token that `credential` gives.
Route route_to_store(io::Loop& loop, const std::string& name, const io::Address& address,
                     std::function<Result<std::string>()> credential, io::ClientTls tls);

/// To a server on the same loop, for as long as it exists.
Route route_in_process(std::weak_ptr<Server> server);

/// A client's connection to one server, with any number of calls in flight. It sends heartbeats,
/// and gives the connection up when the server falls silent. A call is sent at most once.
class Link final : private Channel::Observer {
 public:
  /// Something that keeps state at the server, and must set it up again on each connection.
  class Observer {
   public:
    virtual void on_connected() = 0;
    virtual void on_disconnected() = 0;

   protected:
    ~Observer() = default;
  };

  Link(io::Loop& loop, Route route);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() = default;

  /// While it has observers, the link reconnects by itself, backing off.
  void add(Observer& observer);
  void remove(Observer& observer);

  /// Null unless connected.
  const Welcome* welcome() const { return welcome_ ? &*welcome_ : nullptr; }
  /// Why the server refused the last `hello` that it answered, if it did.
  const std::optional<Failure>& denial() const { return denial_; }
  /// What the connection was opened with.
  const std::string& credential() const { return credential_; }
  const Route& route() const { return route_; }

  /// Calls back when connected, or when one try to connect has failed.
  void connect(Callback<> done);

  /// Fails at once unless connected. A later failure of the kind `unavailable` leaves open whether
  /// the server acted on the call.
  template <class Call>
  void call(const Call& call, Callback<typename Call::Reply> done) {
    if (!welcome_) return done(not_connected());
    start_call(call, static_cast<std::int32_t>(++calls_), std::move(done));
  }

  /// Sends a one-way call, if connected.
  template <class Call>
  void send(const Call& call) {
    if (!welcome_) return;
    channel_->send(Call::method, TMessageType::T_ONEWAY, 0, [&](Encoder& out) { out.write(call); });
  }

  /// Fails everything in flight, and never connects again.
  void shut_down();

 private:
  template <class Call>
  void start_call(const Call& call, std::int32_t sequence, Callback<typename Call::Reply> done) {
    channel_->send(Call::method, TMessageType::T_CALL, sequence,
                   [&](Encoder& out) { out.write(call); });
    pending_[sequence] = [done = std::move(done)](Result<std::string_view> body) mutable {
      if (!body) return done(body.failure());
      done(read_reply<typename Call::Reply>(*body));
    };
  }

  template <class Reply>
  static Result<Reply> read_reply(std::string_view body) {
    Result<Reply> result;
    try {
      Decoder in{body, limits::list_items};
      in.fields([&](std::int16_t id, TType type) {
        if constexpr (!std::is_same_v<Reply, Nothing>) {
          if (id == 0) in.read(type, *result);
        }
        if (id == 1) result = read_failure(in, type);
        return id == 0 || id == 1;
      });
    } catch (const std::exception& error) {
      result = fail(ErrorKind::unavailable, "the server's reply is unreadable: {}", error.what());
    }
    return result;
  }

  static Failure read_failure(Decoder& in, TType type);

  void on_message(const Header& header, std::string_view body) override;
  void on_closed(const std::string& why) override;
  void dial();
  void greet(Result<std::unique_ptr<io::Stream>> stream);
  void on_welcome(const Result<Welcome>& welcome);
  void disconnect(const Failure& why);
  void beat();
  Failure not_connected() const;

  io::Loop& loop_;
  Route route_;
  std::int64_t identity_;
  std::string credential_;
  std::unique_ptr<Channel> channel_;
  std::optional<Welcome> welcome_;
  bool connecting_ = false;
  bool shut_down_ = false;
  std::optional<Failure> refusal_;
  std::optional<Failure> denial_;
  std::string last_complaint_;
  std::uint32_t calls_ = 0;
  boost::unordered_flat_map<std::int32_t, Callback<std::string_view>> pending_;
  std::vector<Callback<>> awaiting_connection_;
  std::vector<Observer*> observers_;
  Duration backoff_{};
  io::Timer redial_;
  io::Timer heartbeat_;
  io::Lifetime lifetime_;
};

}  // namespace assent::rpc
