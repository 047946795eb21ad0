#include <algorithm>

#include <assent/logging.h>
#include <assent/rpc/link.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience = 10s;
constexpr int beats_per_patience = 5;
constexpr Duration first_backoff = 10ms;
constexpr Duration longest_backoff = 400ms;

// Where there are other nodes to turn to, a silent one is given less time.
constexpr Duration short_patience = 2s;
constexpr Duration first_time_to_answer = 1s;
constexpr Duration longest_time_to_answer = 3s;
constexpr Duration time_shunned = 2500ms;
constexpr Duration election_time = 3500ms;
constexpr Duration election_backoff = 100ms;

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
      time_to_answer_{first_time_to_answer},
      late_probe_{loop, [this] { is_backed_up_ = true; }},
      redial_{loop, [this] { dial(); }},
      slow_try_{loop, [this] { on_silence(); }},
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
  awaiting_connection_.push_back({loop_.now(), std::move(done)});
  dial();
}

void Link::shut_down(const Failure& why) {
  shut_down_ = why;
  disconnect(not_connected(), Setback::no_answer);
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
  const Failure lost =
      fail(ErrorKind::unavailable, "lost the connection to {}: {}", route_.description, why);
  if (welcome_) return disconnect(lost, Setback::no_answer);
  if (!refusal_) return on_try_failed(lost, Setback::no_answer);
  on_try_failed(Failure{*refusal_},
                refusal_->kind == ErrorKind::denied ? Setback::denied : Setback::turned_away);
}

void Link::dial() {
  if (round_ || welcome_ || shut_down_) return;
  redial_.cancel();
  round_ = {route_.ways.size()};
  try_next_way();
}

void Link::try_next_way() {
  if (way_ == shunned_way_ && loop_.now() < shunned_until_)
    return on_try_failed(silence(), Setback::no_answer);
  if (has_other_ways()) slow_try_.after(time_to_answer_);
  route_.ways[way_](round_->trying.guard([this](auto stream) { greet(std::move(stream)); }));
}

void Link::on_silence() {
  time_to_answer_ = std::min(time_to_answer_ * 3 / 2, longest_time_to_answer);
  shunned_way_ = way_;
  if (route_.has_fixed_ways) shunned_until_ = loop_.now() + time_shunned;
  on_try_failed(silence(), Setback::no_answer);
}

Failure Link::silence() const {
  return fail(ErrorKind::unavailable, "{} does not answer", route_.description);
}

void Link::on_try_failed(const Failure& why, Setback setback) {
  Round& round = *round_;
  if (!round.why || setback > round.worst) {
    round.why = why;
    round.worst = setback;
  }
  if (--round.tries_left == 0) return disconnect(Failure{*round.why}, round.worst);
  channel_.reset();
  refusal_.reset();
  pending_.clear();
  round.trying = {};
  way_ = (way_ + 1) % route_.ways.size();
  try_next_way();
}

void Link::greet(Result<std::unique_ptr<io::Stream>> stream) {
  if (!stream) {
    return on_try_failed(fail(stream.failure().kind, "cannot reach {}: {}; is it running?",
                              route_.description, stream.failure().message),
                         Setback::no_answer);
  }
  const Result<std::string> credential = route_.credential();
  if (!credential) return disconnect(credential.failure(), Setback::denied);

  credential_ = *credential;
  channel_.reset(new Channel{loop_, std::move(*stream), Channel::Side::client, *this});
  channel_->set_patience(patience);
  start_call(Hello{protocol_version, credential_, std::chrono::ceil<milliseconds>(patience),
                   identity_, route_.purpose},
             0, [this](const Result<Welcome>& welcome) { on_welcome(welcome); });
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
  round_.reset();
  slow_try_.cancel();
  backoff_ = {};
  shunned_until_ = {};
  time_to_answer_ = first_time_to_answer;
  channel_->trust();
  channel_->set_patience(patience_with_server());
  heartbeat_.after(patience_with_server() / beats_per_patience);
  for (Link::Observer* observer : observers_) observer->on_connected();
  for (Waiter& waiter : std::exchange(awaiting_connection_, {})) waiter.done({});
}

void Link::disconnect(const Failure& why, Setback setback) {
  const bool was_connected = welcome_.has_value();
  welcome_.reset();
  channel_.reset();
  refusal_.reset();
  round_.reset();
  slow_try_.cancel();
  heartbeat_.cancel();
  way_ = (way_ + 1) % route_.ways.size();

  // Taken first, since a callback may start the next connection.
  auto calls = std::exchange(pending_, {});
  std::vector<Callback<>> disappointed;
  const bool is_electing = has_other_ways() && setback == Setback::turned_away;
  for (Waiter& waiter : std::exchange(awaiting_connection_, {})) {
    if (is_electing && loop_.now() - waiter.since < election_time) {
      awaiting_connection_.push_back(std::move(waiter));
    } else {
      disappointed.push_back(std::move(waiter.done));
    }
  }
  if (!shut_down_ && !(observers_.empty() && awaiting_connection_.empty()))
    try_again_later(why, is_electing ? election_backoff : longest_backoff);

  if (was_connected) {
    for (Link::Observer* observer : observers_) observer->on_disconnected();
  }
  for (auto& [sequence, done] : calls) done(why);
  for (Callback<>& done : disappointed) done(why);
}

void Link::try_again_later(const Failure& why, Duration at_most) {
  if (last_complaint_ != why.message) logging::warn("{}; still trying", why.message);
  last_complaint_ = why.message;
  backoff_ = std::clamp(backoff_ * 2, first_backoff, at_most);
  const auto half = static_cast<std::uint64_t>(backoff_.count() / 2);
  redial_.after(Duration{half + loop_.random() % half});
}

Duration Link::patience_with_server() const {
  return has_other_ways() ? short_patience : patience;
}

void Link::beat() {
  call(Ping{}, [](const Result<>&) {});
  heartbeat_.after(patience_with_server() / beats_per_patience);
}

/// Other calls may wait for a lock or a message, but a ping waits only to be read.
void Link::probe() {
  is_probing_ = true;
  late_probe_.after(limits::time_unread);
  call(Ping{}, [this](const Result<>&) {
    is_probing_ = false;
    is_backed_up_ = false;
    late_probe_.cancel();
  });
}

Failure Link::not_connected() const {
  if (shut_down_) return *shut_down_;
  return fail(ErrorKind::unavailable, "lost the connection to {}", route_.description);
}

}  // namespace assent::rpc
