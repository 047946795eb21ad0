#include "shelf.h"

#include <algorithm>

#include <assent/limits.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

#include "keys.h"

namespace assent::conversation {
namespace {

constexpr std::size_t most_cached_dialogs = 50'000;
constexpr std::size_t most_cached_bytes = 32 * limits::mib;
constexpr std::int64_t shallow = 50'000;
/// In bytes, with each message counted as this much more.
constexpr std::size_t erasure_per_turn = 16 * limits::mib;
constexpr std::size_t erasure_overhead = 3 * limits::kib;
constexpr std::chrono::milliseconds emptying_interval{20};
constexpr std::size_t queues_per_page = 1000;
/// The log is kept between half this many and this many ahead of the serials given out.
constexpr std::int64_t serials_reserved = std::int64_t{1} << 22U;
/// Faster than they can be used, even by a server that does nothing but restart.
constexpr std::int64_t serials_per_microsecond = 1024;

/// Messages that no one will receive, and that have yet to be erased.
struct Trash {
  std::string queue;
  DialogId end = DialogId::none;
  std::int64_t first = 0;
  std::int64_t stop = 0;
};
BOOST_DESCRIBE_STRUCT(Trash, (), (queue, end, first, stop))

std::size_t cost_of(const MessageRow& message) {
  return 2 * sizeof message + message.type.size() + message.body.size();
}

std::int64_t second_of(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).count();
}

}  // namespace

double Queue::fullness(std::size_t messages, std::size_t bytes) const {
  const auto share = [](std::int64_t used, std::size_t more, std::int64_t most) {
    return (static_cast<double>(used) + static_cast<double>(more)) / static_cast<double>(most);
  };
  return std::max(share(row.messages + promised_messages, messages, row.max_messages),
                  share(row.bytes + promised_bytes, bytes, row.max_bytes));
}

Shelf::Shelf(io::Loop& loop, wal::Log& log)
    : log_{log},
      clock_{loop, log, std::string{keys::clock},
             [this] {
               return std::ranges::any_of(queues_, [](const auto& entry) {
                 return entry.second.row.messages + entry.second.row.alarms > 0;
               });
             }},
      last_serial_{std::max(wal::read_number(log.get(keys::serials)),
                            log.restored_at().count() * serials_per_microsecond)},
      empty_cache_{loop,
                   [this] {
                     write_changes();
                     dialogs_.clear();
                   }},
      trash_start_{keys::trash},
      next_emptying_{loop, [this] { empty_trash(); }} {
  // It is durable before any client has been greeted.
  reserve_serials();
  log_.scan(keys::queues, keys::after(keys::queues),
            [&](std::string_view key, std::string_view value) {
              const std::string name{key.substr(keys::queues.size())};
              queues_[name] = {name, wal::read_stored<Queue::Row>(value)};
              return true;
            });
  next_emptying_.soon();
  log_.before_each_write([this] { write_changes(); });
}

std::int64_t Shelf::new_serial() {
  if (++last_serial_ > last_reserved_ - serials_reserved / 2) reserve_serials();
  return last_serial_;
}

void Shelf::reserve_serials() {
  last_reserved_ = last_serial_ + serials_reserved;
  log_.put(std::string{keys::serials}, wal::stored_number(last_reserved_));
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

bool Shelf::is_open(DialogId end) {
  DialogRow* const row = find_dialog(end);
  return row != nullptr && row->at(end).state == End::State::open;
}

bool Shelf::is_clear(DialogId end, DialogRow& row, Duration time) {
  return !row.at(end).half_ended_at && (!row.expires || *row.expires > clock_.now() + time) &&
         queue(row.at(other_end(end)).queue).is_roomy();
}

const MessageRow& Shelf::message(DialogId end, std::int64_t slot) {
  if (const auto cached = messages_.find(Slot{end, slot}); cached != messages_.end())
    return cached->second;
  const auto stored = log_.get(keys::message(end, slot));
  wal::check_stored(stored.has_value(), "a message is missing");
  return remember({end, slot}, wal::read_stored<MessageRow>(stored.value()));
}

const MessageRow& Shelf::remember(const Slot& slot, MessageRow message) {
  if (message_bytes_ > most_cached_bytes) {
    messages_.clear();
    message_bytes_ = 0;
  }
  message_bytes_ += cost_of(message);
  return messages_.emplace(slot, std::move(message)).first->second;
}

void Shelf::put_message(Queue& queue, DialogId end, std::int64_t slot, MessageRow message) {
  log_.put(keys::message(end, slot), rpc::encode(message));
  count(queue, message, 1);
  // In a deep queue it would be forgotten long before its turn.
  if (queue.row.messages < shallow) remember({end, slot}, std::move(message));
}

void Shelf::erase_messages(Queue& queue, DialogId end, std::int64_t first, std::int64_t stop,
                           Erasure erasure) {
  for (; first < stop && (erasure == Erasure::now || erased_ < erasure_per_turn); ++first) {
    const std::size_t bytes = erase_message(queue, {end, first});
    if (erasure == Erasure::gradual) erased_ += bytes + erasure_overhead;
  }
  if (erased_ > 0 && !next_emptying_.is_set()) next_emptying_.after(emptying_interval);
  if (first == stop) return;
  std::string key = std::string{keys::trash} + keys::number(end) + keys::number(stop);
  trash_start_ = std::min(trash_start_, key);
  log_.put(std::move(key), rpc::encode(Trash{queue.name, end, first, stop}));
}

std::size_t Shelf::erase_message(Queue& queue, const Slot& slot) {
  const MessageRow& erased = message(slot.first, slot.second);
  const std::size_t bytes = cost_of(erased);
  count(queue, erased, -1);
  message_bytes_ -= bytes;
  messages_.erase(slot);
  log_.erase(keys::message(slot.first, slot.second));
  return bytes;
}

void Shelf::empty_trash() {
  const std::string stop = keys::after(keys::trash);
  for (erased_ = 0; erased_ < erasure_per_turn && trash_start_ < stop;) {
    std::optional<Trash> found;
    log_.scan(std::exchange(trash_start_, stop), stop,
              [&](std::string_view key, std::string_view value) {
                trash_start_ = key;
                found = wal::read_stored<Trash>(value);
                return false;
              });
    if (!found) return;
    log_.erase(trash_start_);
    erase_messages(queue(found->queue), found->end, found->first, found->stop, Erasure::gradual);
  }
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
