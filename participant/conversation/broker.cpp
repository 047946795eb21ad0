// What a commit does to dialogs and their messages.

#include "broker.h"

#include <algorithm>

#include "keys.h"

namespace assent::conversation {
namespace {

using State = End::State;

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
  const std::int64_t received = last_received(id, row.at(id));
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
  if (ended.farewell == rpc::Farewell::normal)
    deliver(other_end(id), {.kind = MessageKind::ended, .sequence = received});
  if (ended.farewell == rpc::Farewell::error)
    deliver(other_end(id),
            {MessageKind::error, "", std::move(ended.text), ended.error_code, received});
}

/// The sequence number of the last data that an end has received.
std::int64_t Broker::last_received(DialogId id, const End& end) {
  for (std::int64_t slot = end.head; slot < end.data_tail; ++slot) {
    const MessageRow& unread = shelf_.message(id, slot);
    if (unread.kind == MessageKind::data) return unread.sequence - 1;
  }
  return end.last_sequence;
}

void Broker::deliver(DialogId to, MessageRow message) {
  DialogRow& row = shelf_.change_dialog(to);
  End& end = row.at(to);
  if (end.state == State::ended) return;
  Queue& queue = shelf_.queue(end.queue);
  if (end.state == State::unborn) {
    ++shelf_.change(queue).dialogs;
    join(to, groups_.make(queue));
  }

  // A message that waits behind another changes nothing that would be worth reading a group for.
  const bool is_first = end.tail == end.head;
  Group* const group = is_first ? &group_of(to) : groups_.find_in_memory(queue, end.group);
  message.arrived = shelf_.clock().now();
  if (message.kind == MessageKind::data) {
    message.sequence = ++end.last_sequence;
    end.data_tail = end.tail + 1;
  }
  if (is_first) {
    end.waiting_since = message.arrived;
    group->inboxes.insert(Inbox::of(to, row));
  }
  shelf_.put_message(queue, to, end.tail++, std::move(message));
  if (group != nullptr) groups_.update(*group);
}

void Broker::consume(DialogId from, std::int64_t up_to, Shelf::Erasure erasure) {
  Group& group = group_of(from);
  DialogRow& row = shelf_.change_dialog(from);
  End& end = row.at(from);
  group.inboxes.erase(Inbox::of(from, row));
  if (end.head < up_to)
    shelf_.erase_messages(group.queue, from, std::exchange(end.head, up_to), up_to, erasure);
  if (end.head < end.tail) {
    // It only ranks the ends of one group, so a lone end is spared the read.
    if (group.dialogs > 1) end.waiting_since = shelf_.message(from, end.head).arrived;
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

}  // namespace assent::conversation
