#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/rpc/channel.h>
#include <assent/rpc/route.h>

namespace assent::rpc {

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

  /// Whether calls have piled up because the server reads them more slowly than they are made. It
  /// cannot refuse what it has not read, so that is left to the caller. Callable from any thread.
  bool is_backed_up() const { return is_backed_up_; }

  /// Calls back when connected, or when each way has been tried once. If that finds a group with no
  /// leader in reach, it goes on for as long as an election takes.
  void connect(Callback<> done);

  /// Fails at once unless connected. A later failure of the kind `unavailable` leaves open whether
  /// the server acted on the call.
  template <class Call>
  void call(const Call& call, Callback<typename Call::Reply> done) {
    if (!welcome_) return done(not_connected());
    start_call(call, static_cast<std::int32_t>(++calls_), std::move(done));
    if (pending_.size() > limits::calls_never_backed_up && !is_probing_) probe();
  }

  /// Sends a one-way call, if connected.
  template <class Call>
  void send(const Call& call) {
    if (!welcome_) return;
    channel_->send(Call::method, TMessageType::T_ONEWAY, 0, [&](Encoder& out) { out.write(call); });
  }

  /// Fails everything in flight, and never connects again.
  void shut_down(const Failure& why = {ErrorKind::invalid, "the Client has been destroyed"});

 private:
  /// How a try to connect failed, from the least telling to the most.
  enum class Setback : std::uint8_t { no_answer, turned_away, denied };

  struct Round {
    std::size_t tries_left = 0;
    std::optional<Failure> why;
    Setback worst = Setback::no_answer;
    /// Ends with each try, so that a dial which has been given up on comes to nothing.
    io::Lifetime trying;
  };

  struct Waiter {
    Instant since;
    Callback<> done;
  };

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
  void try_next_way();
  void on_silence();
  Failure silence() const;
  void on_try_failed(const Failure& why, Setback setback);
  void greet(Result<std::unique_ptr<io::Stream>> stream);
  void on_welcome(const Result<Welcome>& welcome);
  void disconnect(const Failure& why, Setback setback);
  bool has_other_ways() const { return route_.ways.size() > 1; }
  void try_again_later(const Failure& why, Duration at_most);
  Duration patience_with_server() const;
  void beat();
  void probe();
  Failure not_connected() const;

  io::Loop& loop_;
  Route route_;
  std::int64_t identity_;
  std::string credential_;
  std::unique_ptr<Channel> channel_;
  std::optional<Welcome> welcome_;
  /// The one in use, or the next to try.
  std::size_t way_ = 0;
  /// While it is connecting.
  std::optional<Round> round_;
  std::optional<Failure> shut_down_;
  std::optional<Failure> refusal_;
  std::optional<Failure> denial_;
  std::string last_complaint_;
  std::uint32_t calls_ = 0;
  boost::unordered_flat_map<std::int32_t, Callback<std::string_view>> pending_;
  std::vector<Waiter> awaiting_connection_;
  std::vector<Observer*> observers_;
  Duration backoff_{};
  Duration time_to_answer_;
  /// The last that was slow to answer. Waiting for it again would miss the moment that another
  /// leads.
  std::size_t shunned_way_ = 0;
  Instant shunned_until_;
  bool is_probing_ = false;
  std::atomic<bool> is_backed_up_ = false;
  io::Timer late_probe_;
  io::Timer redial_;
  io::Timer slow_try_;
  io::Timer heartbeat_;
};

}  // namespace assent::rpc
