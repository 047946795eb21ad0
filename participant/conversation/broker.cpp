#include "broker.h"

#include <algorithm>

#include <assent/logging.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

#include "keys.h"

namespace assent::conversation {
namespace {

using State = End::State;

/// How far ahead alarms are looked for. Further on there may be any number that were cancelled.
constexpr std::chrono::seconds horizon{1};
constexpr std::size_t alarms_per_turn = 500;
constexpr std::size_t rows_per_page = 1000;

}  // namespace

Broker::Broker(io::Loop& loop, Shelf& shelf, Groups& groups)
    : shelf_{shelf}, groups_{groups}, ring_{loop, [this] { ring_alarms(); }} {
  if (shelf_.alarms() > 0) ring_.soon();
  // A receiver that has failed by its own fault, and not come back, has hung. So would the next.
  groups_.on_lapse([this](Group& group) {
    while (group.failures.count > 0 && group.priority() > 0)
      count_failure(group, std::string{group.failures.reason});
  });
}

void Broker::apply(Plan plan) {
  for (Plan::Begun& begun : plan.begun) begin(std::move(begun));
  for (const Plan::Received& received : plan.received) {
    consume(received.dialog, received.up_to, Shelf::Erasure::now);
    if (Group& group = group_of(received.dialog); group.failures.count > 0)
      groups_.set_failures(group, {});
  }
  for (Plan::Sent& sent : plan.sent)
    deliver(other_end(sent.dialog),
            {MessageKind::data, std::move(sent.type), std::move(sent.body)});
  for (const Plan::Sent& sent : plan.sent) {
    // The lifetime may have run out while the first messages were on their way.
    DialogRow& row = shelf_.change_dialog(sent.dialog);
    const End& target = row.at(other_end(sent.dialog));
    if (row.has_expired && target.state == State::open && !target.half_ended_at)
      tell_expired(other_end(sent.dialog));
  }
  for (const Plan::Moved& moved : plan.moved) move(moved);
  for (const Plan::Timed& timed : plan.timed) set_timer(timed);
  for (Plan::Stated& stated : plan.stated)
    set_state(groups_.get(shelf_.queue(stated.queue), stated.group), std::move(stated.state),
              stated.lifetime);
  for (Plan::Ended& ended : plan.ended) end(std::move(ended));
  for (const DialogId id : plan.nudged) {
    if (shelf_.is_open(id)) deliver(id, {MessageKind::timer});
  }
}

void Broker::begin(Plan::Begun begun) {
  Group& group = groups_.get(shelf_.queue(begun.queue), begun.group);
  shelf_.add_dialog(begun.dialog,
                    {{std::move(begun.queue)}, {std::move(begun.target)}, begun.priority});
  ++shelf_.change(group.queue).dialogs;
  join(begun.dialog, group);
  set_alarm(begun.dialog, Alarm::lifetime, begun.lifetime);
}

void Broker::move(const Plan::Moved& moved) {
  Group& from = group_of(moved.dialog);
  Group& to = groups_.get(from.queue, moved.group);
  if (&from == &to) return;
  leave(moved.dialog, from);
  join(moved.dialog, to);
}

void Broker::set_timer(const Plan::Timed& timed) {
  const bool is_due = timed.delay == rpc::milliseconds::zero();
  set_alarm(timed.dialog, Alarm::timer, is_due ? std::nullopt : timed.delay);
  if (is_due) deliver(timed.dialog, {MessageKind::timer});
}

void Broker::end(Plan::Ended ended) {
  const DialogId id = ended.dialog;
  Group& group = group_of(id);
  DialogRow& row = shelf_.change_dialog(id);
  if (ended.farewell == rpc::Farewell::expire) {
    if (row.at(id).head < row.at(id).data_tail) return;
    if (group.dialogs == 1 && Groups::is_made_up(group.id))
      set_state(group, std::nullopt, std::nullopt);
  }
  consume(id, row.at(id).tail, Shelf::Erasure::gradual);
  set_alarm(id, Alarm::timer, std::nullopt);
  set_half_ended(id, std::nullopt);
  leave(id, group);
  --shelf_.change(group.queue).dialogs;
  row.at(id).state = State::ended;

  const End& other = row.at(other_end(id));
  if (other.state != State::open) {
    set_alarm(std::min(id, other_end(id)), Alarm::lifetime, std::nullopt);
    return shelf_.erase_dialog(id);
  }
  if (other.half_ended_at) return;  // Its lifetime has run out, and it has been told that.
  set_half_ended(other_end(id), shelf_.clock().now());
  if (ended.farewell == rpc::Farewell::normal) deliver(other_end(id), {MessageKind::ended});
  if (ended.farewell == rpc::Farewell::error)
    deliver(other_end(id), {MessageKind::error, "", std::move(ended.text), ended.error_code});
}

void Broker::deliver(DialogId to, MessageRow message) {
  DialogRow& row = shelf_.change_dialog(to);
  End& end = row.at(to);
  if (end.state == State::ended) return;
  if (end.state == State::unborn) {
    Queue& queue = shelf_.queue(end.queue);
    ++shelf_.change(queue).dialogs;
    join(to, groups_.make(queue));
  }

  Group& group = group_of(to);
  message.arrived = shelf_.clock().now();
  if (message.kind == MessageKind::data) {
    message.sequence = ++end.last_sequence;
    end.data_tail = end.tail + 1;
  }
  if (end.tail == end.head) {
    end.waiting_since = message.arrived;
    group.inboxes.insert(Inbox::of(to, row));
  }
  shelf_.put_message(group.queue, to, end.tail++, std::move(message));
  groups_.update(group);
}

void Broker::consume(DialogId from, std::int64_t up_to, Shelf::Erasure erasure) {
  Group& group = group_of(from);
  DialogRow& row = shelf_.change_dialog(from);
  End& end = row.at(from);
  group.inboxes.erase(Inbox::of(from, row));
  if (end.head < up_to)
    shelf_.erase_messages(group.queue, from, std::exchange(end.head, up_to), up_to, erasure);
  if (end.head < end.tail) {
    end.waiting_since = shelf_.message(from, end.head).arrived;
    group.inboxes.insert(Inbox::of(from, row));
  }
  groups_.update(group);
}

/// A group is read from its dialogs, so this must come before any change to one.
Group& Broker::group_of(DialogId id) {
  const End& end = shelf_.change_dialog(id).at(id);
  return groups_.get(shelf_.queue(end.queue), end.group);
}

void Broker::join(DialogId id, Group& group) {
  DialogRow& row = shelf_.change_dialog(id);
  End& end = row.at(id);
  end.state = State::open;
  end.group = group.id;
  groups_.add_member(group, id);
  if (end.head < end.tail) group.inboxes.insert(Inbox::of(id, row));
  groups_.update(group);
}

void Broker::leave(DialogId id, Group& group) {
  groups_.remove_member(group, id);
  group.inboxes.erase(Inbox::of(id, shelf_.change_dialog(id)));
  const bool is_cleared = group.failures.suspect == id || group.inboxes.empty();
  group.failures.count > 0 && is_cleared ? groups_.set_failures(group, {}) : groups_.update(group);
}

void Broker::set_half_ended(DialogId id, std::optional<Time> time) {
  End& end = shelf_.change_dialog(id).at(id);
  const auto key = [&](Time since) {
    return keys::half_ended(end.queue) + keys::number(since.count()) + keys::number(id);
  };
  if (end.half_ended_at) shelf_.log().erase(key(*end.half_ended_at));
  if (time) shelf_.log().put(key(*time), "");
  shelf_.change(shelf_.queue(end.queue)).half_ended += (time ? 1 : 0) - (end.half_ended_at ? 1 : 0);
  end.half_ended_at = time;
}

// Time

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
    if (row.at(id).state == State::open) tell_expired(id);
  }
}

void Broker::tell_expired(DialogId id) {
  if (!shelf_.change_dialog(id).at(id).half_ended_at) set_half_ended(id, shelf_.clock().now());
  deliver(id,
          {MessageKind::error, "", "the dialog's lifetime has run out", Message::lifetime_expired});
}

// Failures, and operators

void Broker::note_failure(Queue& queue, const std::string& group_id, std::string_view reason) {
  count_failure(groups_.get(queue, group_id), reason);
}

void Broker::note_death(Group& group) {
  if (group.priority() > 0) ++group.failures.deaths;
  count_failure(group, "its receiver's connection closed");
}

void Broker::count_failure(Group& group, std::string_view reason) {
  if (group.priority() == 0) return;
  groups_.set_failures(group, {group.failures.count + 1, text::printable(reason), group.last_served,
                               group.failures.deaths});
  if (!group.is_parked()) return;
  on_news_(group);
  logging::warn(
      "the group {} of the queue \"{}\" is parked after {} failures in a row; the last: {}",
      text::quoted(group.id), group.queue.name, group.failures.count, group.failures.reason);
}

Result<> Broker::unpark(Queue& queue, const std::string& group_id, Discard discard) {
  Group& group = groups_.get(queue, group_id);
  if (!group.is_parked())
    return fail(ErrorKind::invalid, "the queue \"{}\" has no parked group {}", queue.name,
                text::quoted(group_id));
  std::int64_t discarded = 0;
  while (discard != Discard::nothing && !group.inboxes.empty()) {
    const auto suspect =
        discard == Discard::first_message
            ? std::ranges::find(group.inboxes, group.failures.suspect, &Inbox::dialog)
            : group.inboxes.end();
    const DialogId id = (suspect != group.inboxes.end() ? suspect : group.inboxes.begin())->dialog;
    const End& end = shelf_.change_dialog(id).at(id);
    const std::int64_t count = discard == Discard::all_messages ? end.tail - end.head : 1;
    discarded += count;
    consume(id, end.head + count, Shelf::Erasure::gradual);
    if (discard == Discard::first_message) break;
  }
  logging::warn(
      "an operator put the group {} of the queue \"{}\" back to work, and discarded {} of its "
      "messages",
      text::quoted(group.id), queue.name, discarded);
  groups_.set_failures(group, {});
  return {};
}

std::vector<ParkedGroup> Broker::parked(Queue& queue, const std::string& after) {
  const std::string prefix = keys::failures(queue.name);
  std::string stop = prefix;
  ++stop.back();
  std::vector<ParkedGroup> page;
  shelf_.log().scan(prefix + after + '\0', stop, [&](std::string_view key, std::string_view value) {
    auto failures = wal::read_stored<Group::Failures>(value);
    if (failures.count >= limits::failures_in_a_row)
      page.push_back({std::string{key.substr(prefix.size())}, 0, std::move(failures.reason)});
    return page.size() < rows_per_page / 2;
  });
  for (ParkedGroup& entry : page) {
    for (const Inbox& inbox : groups_.get(queue, entry.group).inboxes) {
      const End& end = shelf_.find_dialog(inbox.dialog)->at(inbox.dialog);
      entry.messages += end.tail - end.head;
    }
  }
  return page;
}

rpc::HalfEnded Broker::half_ended(Queue& queue, Duration older_than, const std::string& resume) {
  const std::string prefix = keys::half_ended(queue.name);
  const Time before =
      std::max(shelf_.clock().now() - std::chrono::ceil<Time>(older_than) + Time{1}, Time{});
  rpc::HalfEnded page;
  shelf_.log().scan(prefix + resume, prefix + keys::number(before.count()),
                    [&](std::string_view key, std::string_view /*nothing*/) {
                      if (page.dialogs.size() == rows_per_page)
                        page.resume = key.substr(prefix.size());
                      if (!page.resume) page.dialogs.push_back(DialogId{keys::last_number(key)});
                      return !page.resume;
                    });
  std::erase_if(page.dialogs, [&](DialogId id) {
    const End& end = shelf_.find_dialog(id)->at(id);
    return end.head < end.data_tail;
  });
  return page;
}

}  // namespace assent::conversation
