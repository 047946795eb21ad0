#include <algorithm>

#include <assent/logging.h>
#include <assent/rpc/link.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

using namespace std::chrono_literals;

constexpr auto heartbeat_interval = 2s;
constexpr auto patience = 10s;
constexpr Duration first_backoff = 10ms;
constexpr Duration longest_backoff = 400ms;

/// Thrift's TApplicationException.
struct ProtocolError {
  std::string message;
};
BOOST_DESCRIBE_STRUCT(ProtocolError, (), (message))

}  // namespace

Link::Link(io::Loop& loop, Route route)
    : loop_{loop},
      route_{std::move(route)},
      identity_{static_cast<std::int64_t>(loop.random())},
      redial_{loop, [this] { dial(); }},
      heartbeat_{loop, [this] { beat(); }} {}

void Link::add(Link::Observer& observer) {
  observers_.push_back(&observer);
  if (welcome_) return observer.on_connected();
  dial();
}

void Link::remove(Link::Observer& observer) {
  std::erase(observers_, &observer);
}

void Link::connect(Callback<> done) {
  if (welcome_) return done({});
  if (shut_down_) return done(not_connected());
  awaiting_connection_.push_back(std::move(done));
  dial();
}

void Link::shut_down() {
  shut_down_ = true;
  disconnect(not_connected());
}

Failure Link::read_failure(Decoder& in, TType type) {
  Failure failure;
  in.read(type, failure);
  return failure;
}

void Link::on_message(const Header& header, std::string_view body) {
  Result<std::string_view> reply = body;
  if (header.type != TMessageType::T_REPLY) {
    const auto error = decode<ProtocolError>(body);
    reply = fail(ErrorKind::invalid, "{} says: {}", route_.description,
                 error ? text::printable(error->message) : "something unreadable");
  }
  const auto call = pending_.find(header.sequence);
  if (call == pending_.end()) {
    return channel_->close(reply ? "it answered a call that was not made"
                                 : reply.failure().message);
  }
  auto done = std::move(call->second);
  pending_.erase(call);
  done(std::move(reply));
}

void Link::on_closed(const std::string& why) {
  if (channel_->stream().is_distrusted())
    refusal_ = fail(ErrorKind::denied, "cannot trust {}: {}", route_.description, why);
  disconnect(refusal_.value_or(
      fail(ErrorKind::unavailable, "lost the connection to {}: {}", route_.description, why)));
}

void Link::dial() {
  if (connecting_ || welcome_ || shut_down_) return;
  connecting_ = true;
  redial_.cancel();
  route_.dial(lifetime_.guard([this](auto stream) { greet(std::move(stream)); }));
}

void Link::greet(Result<std::unique_ptr<io::Stream>> stream) {
  if (shut_down_) return;
  if (!stream) {
    return disconnect(fail(stream.failure().kind, "cannot reach {}: {}; is it running?",
                           route_.description, stream.failure().message));
  }
  const Result<std::string> credential = route_.credential();
  if (!credential) return disconnect(credential.failure());

  credential_ = *credential;
  channel_.reset(new Channel{loop_, std::move(*stream), Channel::Side::client, *this});
  channel_->set_patience(patience);
  start_call(Hello{protocol_version, credential_, patience, identity_}, 0,
             [this](const Result<Welcome>& welcome) { on_welcome(welcome); });
}

void Link::on_welcome(const Result<Welcome>& welcome) {
  if (!channel_) return;
  if (!welcome) {
    refusal_ = fail(welcome.failure().kind, "{} refused the connection: {}", route_.description,
                    text::printable(welcome.failure().message));
    if (refusal_->kind == ErrorKind::denied) denial_ = refusal_;
    return channel_->close("it refused");
  }
  denial_.reset();
  if (!std::exchange(last_complaint_, {}).empty()) logging::info("reached {}", route_.description);
  welcome_ = *welcome;
  connecting_ = false;
  backoff_ = {};
  channel_->trust();
  heartbeat_.after(heartbeat_interval);
  for (Link::Observer* observer : observers_) observer->on_connected();
  for (Callback<>& done : std::exchange(awaiting_connection_, {})) done({});
}

void Link::disconnect(const Failure& why) {
  const bool was_connected = welcome_.has_value();
  welcome_.reset();
  channel_.reset();
  refusal_.reset();
  heartbeat_.cancel();
  connecting_ = false;

  if (!observers_.empty() && !shut_down_) {
    if (last_complaint_ != why.message) logging::warn("{}; still trying", why.message);
    last_complaint_ = why.message;
    backoff_ = std::clamp(backoff_ * 2, first_backoff, longest_backoff);
    const auto half = static_cast<std::uint64_t>(backoff_.count() / 2);
    redial_.after(Duration{half + loop_.random() % half});
  }

  // Taken first, since a callback may start the next connection.
  auto calls = std::exchange(pending_, {});
  auto waiters = std::exchange(awaiting_connection_, {});
  if (was_connected) {
    for (Link::Observer* observer : observers_) observer->on_disconnected();
  }
  for (auto& [sequence, done] : calls) done(why);
  for (Callback<>& done : waiters) done(why);
}

void Link::beat() {
  call(Ping{}, [](const Result<>&) {});
  heartbeat_.after(heartbeat_interval);
}

Failure Link::not_connected() const {
  if (shut_down_) return {ErrorKind::invalid, "the Client has been destroyed"};
  return fail(ErrorKind::unavailable, "lost the connection to {}", route_.description);
}

}  // namespace assent::rpc
