#include "shelf.h"

#include <algorithm>

#include <assent/limits.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

#include "keys.h"

namespace assent::conversation {
namespace {

constexpr std::size_t most_cached_dialogs = 50'000;
constexpr std::size_t queues_per_page = 1000;
/// Each start of the server has this many to give out.
constexpr std::int64_t serials_per_start = std::int64_t{1} << 42U;

std::int64_t second_of(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).count();
}

}  // namespace

Shelf::Shelf(io::Loop& loop, wal::Log& log)
    : log_{log},
      clock_{loop, log, std::string{keys::clock},
             [this] {
               return std::ranges::any_of(queues_, [](const auto& entry) {
                 return entry.second.row.messages + entry.second.row.alarms > 0;
               });
             }},
      last_serial_{wal::read_number(log.get(keys::starts)) * serials_per_start},
      empty_cache_{loop, [this] {
                     write_changes();
                     dialogs_.clear();
                   }} {
  // It is durable before any client has been greeted.
  log_.put(std::string{keys::starts}, wal::stored_number(last_serial_ / serials_per_start + 1));
  log_.scan(keys::queues, keys::after(keys::queues),
            [&](std::string_view key, std::string_view value) {
              const std::string name{key.substr(keys::queues.size())};
              queues_[name] = {name, wal::read_stored<Queue::Row>(value)};
              return true;
            });
  log_.before_each_write([this] { write_changes(); });
}

void Shelf::create(const rpc::CreateQueue& call) {
  const Queue fresh{call.queue, {limits::queued_messages, limits::queued_bytes}};
  Queue::Row& row = change(queues_.try_emplace(call.queue, fresh).first->second);
  row.max_messages = call.max_messages.value_or(row.max_messages);
  row.max_bytes = call.max_bytes.value_or(row.max_bytes);
}

Result<Queue*> Shelf::find_queue(const std::string& name) {
  if (const auto found = queues_.find(name); found != queues_.end()) return &found->second;
  return fail(ErrorKind::invalid, "there is no queue named {}; create it first",
              text::quoted(name));
}

Queue::Row& Shelf::change(Queue& queue) {
  if (!std::exchange(queue.is_changed, true)) changed_queues_.push_back(&queue);
  log_.write_eventually();
  return queue.row;
}

std::vector<QueueSummary> Shelf::list(const std::string& after) {
  write_changes();
  std::vector<QueueSummary> page;
  for (auto entry = queues_.upper_bound(after);
       entry != queues_.end() && page.size() < queues_per_page; ++entry) {
    const Queue::Row& row = entry->second.row;
    page.push_back({entry->first, row.messages, row.bytes,
                    std::chrono::floor<rpc::milliseconds>(age_of_oldest(entry->second)),
                    row.dialogs, row.half_ended, row.parked});
  }
  return page;
}

std::int64_t Shelf::alarms() const {
  std::int64_t count = 0;
  for (const auto& [name, queue] : queues_) count += queue.row.alarms;
  return count;
}

Duration Shelf::age_of_oldest(Queue& queue) {
  const std::int64_t now = second_of(clock_.now());
  const std::string prefix = keys::arrivals(queue.name);
  if (queue.row.messages == 0) queue.oldest_second = now;
  log_.scan(prefix + keys::number(queue.oldest_second), keys::after(prefix),
            [&](std::string_view key, std::string_view /*count*/) {
              queue.oldest_second = keys::last_number(key);
              return false;
            });
  return std::chrono::seconds{now - queue.oldest_second};
}

DialogRow* Shelf::find_dialog(DialogId end) {
  if (const auto cached = dialogs_.find(initiator_of(end)); cached != dialogs_.end())
    return &cached->second.row;
  const auto stored = end > DialogId::none ? log_.get(keys::dialog(end)) : std::nullopt;
  if (!stored) return nullptr;
  if (dialogs_.size() >= most_cached_dialogs) empty_cache_.soon();
  return &(dialogs_[initiator_of(end)] = {wal::read_stored<DialogRow>(*stored)}).row;
}

DialogRow& Shelf::change_dialog(DialogId end) {
  wal::check_stored(find_dialog(end) != nullptr, "a dialog is missing");
  Cached& cached = dialogs_.at(initiator_of(end));
  if (!std::exchange(cached.is_changed, true)) changed_dialogs_.push_back(initiator_of(end));
  log_.write_eventually();
  return cached.row;
}

void Shelf::add_dialog(DialogId end, DialogRow row) {
  if (dialogs_.size() >= most_cached_dialogs) empty_cache_.soon();
  dialogs_[initiator_of(end)] = {std::move(row)};
  change_dialog(end);
}

void Shelf::erase_dialog(DialogId end) {
  dialogs_.erase(initiator_of(end));
  log_.erase(keys::dialog(end));
}

MessageRow Shelf::message(DialogId end, std::int64_t slot) const {
  const auto stored = log_.get(keys::message(end, slot));
  wal::check_stored(stored.has_value(), "a message is missing");
  return wal::read_stored<MessageRow>(stored.value());
}

void Shelf::put_message(Queue& queue, DialogId end, std::int64_t slot, const MessageRow& message) {
  log_.put(keys::message(end, slot), rpc::encode(message));
  count(queue, message, 1);
}

void Shelf::erase_message(Queue& queue, DialogId end, std::int64_t slot) {
  count(queue, message(end, slot), -1);
  log_.erase(keys::message(end, slot));
}

void Shelf::count(Queue& queue, const MessageRow& message, int sign) {
  Queue::Row& row = change(queue);
  row.messages += sign;
  row.bytes += sign * std::ssize(message.body);
  queue.arrivals[second_of(message.arrived)] += sign;
}

void Shelf::write_changes() {
  if (changed_queues_.empty() && changed_dialogs_.empty()) return;
  clock_.save();
  write_dialogs();
  for (Queue* queue : std::exchange(changed_queues_, {})) {
    queue->is_changed = false;
    log_.put(std::string{keys::queues} + queue->name, rpc::encode(queue->row));
    for (const auto& [second, change] : std::exchange(queue->arrivals, {})) {
      if (change == 0) continue;
      std::string key = keys::arrivals(queue->name) + keys::number(second);
      const std::int64_t count = wal::read_number(log_.get(key)) + change;
      count == 0 ? log_.erase(std::move(key)) : log_.put(std::move(key), wal::stored_number(count));
    }
  }
}

void Shelf::write_dialogs() {
  for (const DialogId id : changed_dialogs_) {
    const auto cached = dialogs_.find(id);
    if (cached != dialogs_.end() && std::exchange(cached->second.is_changed, false))
      log_.put(keys::dialog(id), rpc::encode(cached->second.row));
  }
  changed_dialogs_.clear();
}

}  // namespace assent::conversation
