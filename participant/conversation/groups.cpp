#include "groups.h"

#include <assent/wal/stored.h>

#include "keys.h"

namespace assent::conversation {
namespace {

constexpr std::size_t longest_line = 10'000;
constexpr std::size_t most_idle = 20'000;
constexpr std::size_t marks_per_refill = 200;
constexpr std::size_t largest_known_state = limits::kib;

void remember(Group& group, StateRow state) {
  if (state.bytes && state.bytes->size() > largest_known_state) return group.known_state.reset();
  group.known_state = std::move(state);
}

}  // namespace

void Groups::Line::leave_for_later(const Range& range) {
  const Range so_far = later.value_or(range);
  later = {std::min(so_far.start, range.start), std::max(so_far.stop, range.stop)};
}

Groups::Groups(io::Loop& loop, Shelf& shelf)
    : loop_{loop},
      shelf_{shelf},
      eviction_{loop, [this] { evict(); }},
      reservation_check_{loop, [this] { end_reservations(); }} {}

Group& Groups::get(Queue& queue, const std::string& id) {
  const auto [entry, is_new] = groups_.try_emplace(Group::name_of(queue, id), queue, id);
  Group& group = entry->second;
  if (is_new) load(group);
  return group;
}

Group* Groups::find_in_memory(const Queue& queue, std::string_view id) {
  const auto found = groups_.find(Group::name_of(queue, id));
  return found == groups_.end() ? nullptr : &found->second;
}

Group& Groups::make(Queue& queue) {
  while (true) {
    const std::string id = fmt::format("auto-{:x}", shelf_.new_serial());
    // Someone may have asked about this id, and so hold its lock.
    const auto [entry, is_new] = groups_.try_emplace(Group::name_of(queue, id), queue, id);
    if (!is_new) continue;
    move(entry->second, &idle_);
    return entry->second;
  }
}

/// One that is ready has a mark that its line has yet to reach, so it is not put in line here.
void Groups::load(Group& group) {
  const std::vector<DialogId> ends = members_of(group);
  for (const DialogId end : ends) {
    DialogRow* const row = shelf_.find_dialog(end);
    wal::check_stored(row != nullptr, "a group's dialog is missing");
    if (row->at(end).head < row->at(end).tail) group.inboxes.insert(Inbox::of(end, *row));
  }
  group.dialogs = std::ssize(ends);
  if (group.queue.row.failing > 0) {
    if (const auto stored = shelf_.log().get(keys::failures(group.queue.name) + group.id))
      group.failures = wal::read_stored<Group::Failures>(*stored);
  }
  group.marked = group.priority();
  move(group, &idle_);
}

std::vector<DialogId> Groups::members_of(Group& group) {
  const std::string key = keys::members(group.queue.name, group.id);
  if (const auto stored = shelf_.log().get(key))
    group.roll = wal::read_stored<Group::Roll>(*stored);
  std::vector<DialogId> ends;
  if (group.roll.first != DialogId::none) ends.push_back(group.roll.first);
  if (!group.roll.has_others) return ends;
  shelf_.log().scan(key + '\0', keys::after(key),
                    [&](std::string_view member, std::string_view /*nothing*/) {
                      ends.push_back(DialogId{keys::last_number(member)});
                      return true;
                    });
  return ends;
}

void Groups::add_member(Group& group, DialogId end) {
  std::string key = keys::members(group.queue.name, group.id);
  ++group.dialogs;
  if (group.roll.first == DialogId::none) {
    group.roll.first = end;
  } else {
    shelf_.log().put(key + keys::number(end), "");
    group.roll.has_others = true;
  }
  shelf_.log().put(std::move(key), rpc::encode(group.roll));
}

void Groups::remove_member(Group& group, DialogId end) {
  std::string key = keys::members(group.queue.name, group.id);
  if (group.roll.first == end) {
    group.roll.first = DialogId::none;
  } else {
    shelf_.log().erase(key + keys::number(end));
  }
  if (--group.dialogs > 0) return shelf_.log().put(std::move(key), rpc::encode(group.roll));
  group.roll = {};
  shelf_.log().erase(std::move(key));
}

Group* Groups::next(Queue& queue) {
  for (int priority = limits::priority; priority > 0; --priority) {
    Line& waiting = line(queue, priority);
    while (first_in(waiting) == nullptr && (waiting.current || waiting.later))
      refill(queue, priority);
    if (!waiting.front.empty()) return &waiting.front.front();
  }
  return nullptr;
}

void Groups::refill(Queue& queue, int priority) {
  Line& waiting = line(queue, priority);
  if (waiting.current && waiting.marks_left < 0)
    waiting.leave_for_later(*std::exchange(waiting.current, std::nullopt));
  if (!waiting.current) {
    waiting.current = std::exchange(waiting.later, std::nullopt);
    waiting.marks_left = queue.row.messages + static_cast<std::int64_t>(most_idle);
  }
  Range& range = waiting.current.value();
  std::vector<std::string> marks;
  shelf_.log().scan(range.start, range.stop,
                    [&](std::string_view key, std::string_view /*nothing*/) {
                      marks.emplace_back(key);
                      return marks.size() < marks_per_refill;
                    });
  waiting.marks_left -= std::ssize(marks);
  if (marks.size() < marks_per_refill) {
    waiting.current.reset();
  } else {
    range.start = marks.back() + '\0';
  }

  const std::size_t before_id = keys::ready(queue.name, priority).size() + 1;
  for (std::string& mark : marks) {
    Group& group = get(queue, mark.substr(before_id));
    if (group.priority() == priority) {
      if (group.list == &idle_) move(group, &waiting.front);
      continue;
    }
    if (group.marked == priority) group.marked = 0;
    shelf_.log().erase(std::move(mark));
  }
}

void Groups::update(Group& group) {
  const int priority = group.priority();
  // A group that has only run dry keeps its mark while it is in memory, since more is likely to
  // come.
  if (priority != 0 || group.dialogs == 0) set_mark(group, priority);
  if (group.dialogs == 0 && group.failures.count > 0) return set_failures(group, {});

  note_trial(group);  // First, so that those who waited for it go ahead of it.
  if (group.holder != nullptr) {
    move(group, nullptr);
  } else if (group.reserved_for) {
    move(group, &reserved_);
  } else if (priority == 0) {
    move(group, &idle_);
  } else if (Line& waiting = line(group.queue, priority); group.list != &waiting.front) {
    const bool has_room = !waiting.current && !waiting.later && waiting.front.size() < longest_line;
    move(group, has_room ? &waiting.front : &idle_);
    if (!has_room) {
      const std::string mark = mark_of(group, priority);
      waiting.leave_for_later({mark, mark + '\0'});
    }
  }
  hook_(group);
}

StateRow Groups::state(Group& group) {
  if (group.known_state) return *group.known_state;
  const auto stored = shelf_.log().get(keys::state(group.queue.name, group.id));
  StateRow state = stored ? wal::read_stored<StateRow>(*stored) : StateRow{};
  remember(group, state);
  return state;
}

void Groups::set_state(Group& group, StateRow state) {
  std::string key = keys::state(group.queue.name, group.id);
  state.bytes ? shelf_.log().put(std::move(key), rpc::encode(state))
              : shelf_.log().erase(std::move(key));
  remember(group, std::move(state));
}

void Groups::set_failures(Group& group, Group::Failures failures) {
  const bool was_parked = group.is_parked();
  if ((failures.count > 0) != (group.failures.count > 0))
    shelf_.change(group.queue).failing += failures.count > 0 ? 1 : -1;
  group.failures = std::move(failures);
  if (was_parked != group.is_parked()) shelf_.change(group.queue).parked += was_parked ? -1 : 1;
  std::string key = keys::failures(group.queue.name) + group.id;
  group.failures.count == 0 ? shelf_.log().erase(std::move(key))
                            : shelf_.log().put(std::move(key), rpc::encode(group.failures));
  update(group);
}

/// Until a line has been read through once, any of the log's marks may belong in it.
Groups::Line& Groups::line(Queue& queue, int priority) {
  const auto [lines, is_new] = lines_.try_emplace(&queue);
  for (int each = 1; is_new && each <= limits::priority; ++each) {
    const std::string marks = keys::ready(queue.name, each);
    shelf_.log().scan(marks, keys::after(marks),
                      [&, lines = lines](std::string_view first, std::string_view /*nothing*/) {
                        lines->second.at(static_cast<std::size_t>(each - 1)).later = {
                            std::string{first}, keys::after(marks)};
                        return false;
                      });
  }
  return lines->second.at(static_cast<std::size_t>(priority - 1));
}

std::string Groups::mark_of(const Group& group, int priority) {
  return keys::with_group(keys::ready(group.queue.name, priority), group.id);
}

void Groups::set_mark(Group& group, int priority) {
  if (group.marked == priority) return;
  // So that this mark is not taken for one from before the start.
  line(group.queue, limits::priority);
  if (group.marked != 0) shelf_.log().erase(mark_of(group, group.marked));
  if (priority != 0) shelf_.log().put(mark_of(group, priority), "");
  group.marked = priority;
}

void Groups::move(Group& group, Group::List* list) {
  if (group.list != nullptr) group.list->erase(Group::List::s_iterator_to(group));
  group.list = list;
  if (list != nullptr) list->push_back(group);
  if (idle_.size() > most_idle) eviction_.soon();
}

void Groups::evict() {
  while (idle_.size() > most_idle) {
    Group& group = idle_.front();
    set_mark(group, group.priority());
    idle_.pop_front();
    groups_.erase(group.name());
  }
}

}  // namespace assent::conversation
