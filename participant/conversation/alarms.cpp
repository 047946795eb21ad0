// What time brings: timers, and the ends of lifetimes.

#include <algorithm>

#include "broker.h"
#include "keys.h"

namespace assent::conversation {
namespace {

/// How far ahead alarms are looked for. Further on there may be any number that were cancelled.
constexpr std::chrono::seconds horizon{1};
constexpr std::size_t alarms_per_turn = 500;

}  // namespace

void Broker::set_alarm(DialogId id, Alarm kind, std::optional<Duration> delay) {
  DialogRow& row = shelf_.change_dialog(id);
  std::optional<Time>& time = kind == Alarm::timer ? row.at(id).timer : row.expires;
  if (time || delay)
    reset_alarm(shelf_.queue(row.at(id).queue), time, delay, kind, keys::number(id));
}

void Broker::set_state(Group& group, std::optional<std::string> state,
                       std::optional<Duration> lifetime) {
  if (!state) lifetime.reset();
  StateRow row{std::move(state)};
  if (group.known_state) {
    row.expires = group.known_state->expires;
  } else if (group.queue.row.alarms > 0) {
    row.expires = groups_.state(group).expires;
  }
  if (row.expires || lifetime)
    reset_alarm(group.queue, row.expires, lifetime, Alarm::state, group.name());
  groups_.set_state(group, std::move(row));
  on_news_(group);
}

void Broker::reset_alarm(Queue& queue, std::optional<Time>& time, std::optional<Duration> delay,
                         Alarm kind, std::string_view subject) {
  const auto key = [&](Time at) {
    return (keys::alarm(at) + static_cast<char>(kind)).append(subject);
  };
  if (time) shelf_.log().erase(key(*time));
  shelf_.change(queue).alarms += (delay ? 1 : 0) - (time ? 1 : 0);
  time.reset();
  if (!delay) return;

  time = shelf_.clock().now() + std::chrono::ceil<Time>(*delay) + Time{1};
  shelf_.log().put(key(*time), "");
  if (*time >= next_ring_) return;
  next_ring_ = *time;
  ring_.at(shelf_.clock().instant_of(next_ring_));
}

void Broker::ring_alarms() {
  const Time now = shelf_.clock().now();
  next_ring_ = now + horizon;
  constexpr std::size_t before_kind = keys::alarms.size() + keys::number_bytes;
  std::vector<std::string> due;
  shelf_.log().scan(keys::alarm(rung_until_), keys::alarm(next_ring_),
                    [&](std::string_view key, std::string_view /*nothing*/) {
                      const Time time{keys::last_number(key.substr(0, before_kind))};
                      if (time > now || due.size() == alarms_per_turn) {
                        next_ring_ = time;
                        return false;
                      }
                      due.emplace_back(key.substr(before_kind));
                      return true;
                    });
  rung_until_ = std::min(now, next_ring_);

  for (const std::string_view alarm : due) ring(Alarm{alarm.front()}, alarm.substr(1));
  if (shelf_.alarms() == 0) {
    next_ring_ = Time::max();
  } else {
    // Not in this turn, however many are due.
    ring_.at(shelf_.clock().instant_of(std::max(next_ring_, shelf_.clock().now() + Time{1})));
  }
}

void Broker::ring(Alarm kind, std::string_view subject) {
  if (kind != Alarm::state) {
    const DialogId id{keys::last_number(subject)};
    set_alarm(id, kind, std::nullopt);
    return kind == Alarm::timer ? deliver(id, {MessageKind::timer}) : expire(id);
  }
  const std::size_t slash = subject.find('/');
  Group& group = groups_.get(shelf_.queue(std::string{subject.substr(0, slash)}),
                             std::string{subject.substr(slash + 1)});
  // It must not vanish under a holder that has read it.
  set_state(group, group.holder != nullptr ? groups_.state(group).bytes : std::nullopt, horizon);
}

void Broker::expire(DialogId initiator) {
  DialogRow& row = shelf_.change_dialog(initiator);
  row.has_expired = true;
  for (const DialogId id : {initiator, other_end(initiator)}) {
    if (row.at(id).state == End::State::open) tell_expired(id);
  }
}

void Broker::tell_expired(DialogId id) {
  if (!shelf_.change_dialog(id).at(id).half_ended_at) set_half_ended(id, shelf_.clock().now());
  deliver(id,
          {MessageKind::error, "", "the dialog's lifetime has run out", Message::lifetime_expired});
}

}  // namespace assent::conversation
