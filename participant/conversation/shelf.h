#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <assent/rpc/conversation_messages.h>
#include <assent/wal/clock.h>

namespace assent::conversation {

using Time = wal::Clock::Time;

/// An initiator's end is even, and its target's is the next.
inline DialogId other_end(DialogId end) {
  return DialogId{static_cast<std::int64_t>(end) ^ 1};
}

inline Failure no_such_dialog(DialogId end) {
  return fail(ErrorKind::invalid,
              "there is no dialog {}; has it been ended, or did its transaction abort?",
              static_cast<std::int64_t>(end));
}

struct End {
  /// A target's end is made by the first message to reach it.
  enum class State : std::uint8_t { unborn, open, ended };
  BOOST_DESCRIBE_NESTED_ENUM(State, unborn, open, ended)

  std::string queue;
  std::string group;
  State state = State::unborn;
  /// Its messages are in the slots [head, tail). All its data is before `data_tail`.
  std::int64_t head = 0;
  std::int64_t tail = 0;
  std::int64_t data_tail = 0;
  /// When the message at the head arrived.
  Time waiting_since{};
  std::int64_t last_sequence = 0;
  std::optional<Time> timer;
  std::optional<Time> half_ended_at;
};
BOOST_DESCRIBE_STRUCT(End, (),
                      (queue, group, state, head, tail, data_tail, waiting_since, last_sequence,
                       timer, half_ended_at))

struct DialogRow {
  End initiator;
  End target;
  std::int32_t priority = 0;
  std::optional<Time> expires;
  bool has_expired = false;

  End& at(DialogId end) { return static_cast<std::int64_t>(end) % 2 == 0 ? initiator : target; }
};
BOOST_DESCRIBE_STRUCT(DialogRow, (), (initiator, target, priority, expires, has_expired))

struct MessageRow {
  MessageKind kind = MessageKind::data;
  std::string type;
  std::string body;
  std::int32_t error_code = 0;
  std::int64_t sequence = 0;
  Time arrived{};
};
BOOST_DESCRIBE_STRUCT(MessageRow, (), (kind, type, body, error_code, sequence, arrived))

struct Queue {
  struct Row {
    std::int64_t max_messages = 0;
    std::int64_t max_bytes = 0;
    std::int64_t messages = 0;
    std::int64_t bytes = 0;
    std::int64_t dialogs = 0;
    std::int64_t half_ended = 0;
    std::int64_t parked = 0;
    std::int64_t alarms = 0;
    BOOST_DESCRIBE_CLASS(Row, (),
                         (max_messages, max_bytes, messages, bytes, dialogs, half_ended, parked,
                          alarms),
                         (), ())
  };

  std::string name;
  Row row;
  /// What unfinished transactions have sent to it.
  std::int64_t promised_messages = 0;
  std::int64_t promised_bytes = 0;
  /// The messages of each second that have come and gone since the log's last batch.
  std::map<std::int64_t, std::int64_t> arrivals;
  /// No message is from an earlier second.
  std::int64_t oldest_second = 0;
  bool is_changed = false;
};

/// The rows of queues, dialogs and messages. Messages are only ever read by key, so those that have
/// been deleted are in no one's way. A row that changes often is written once for each batch of the
/// log.
class Shelf {
 public:
  Shelf(io::Loop& loop, wal::Log& log);

  wal::Log& log() { return log_; }
  const wal::Clock& clock() const { return clock_; }

  /// Never given out again, even if its transaction aborts.
  std::int64_t new_serial() { return ++last_serial_; }

  void create(const rpc::CreateQueue& call);
  Result<Queue*> find_queue(const std::string& name);
  Queue& queue(const std::string& name) { return queues_.at(name); }
  Queue::Row& change(Queue& queue);
  std::vector<QueueSummary> list(const std::string& after);
  std::int64_t alarms() const;

  /// These stay where they are until the loop's next turn, or until they are erased.
  DialogRow* find_dialog(DialogId end);
  DialogRow& change_dialog(DialogId end);
  void add_dialog(DialogId end, DialogRow row);
  void erase_dialog(DialogId end);

  MessageRow message(DialogId end, std::int64_t slot) const;
  void put_message(Queue& queue, DialogId end, std::int64_t slot, const MessageRow& message);
  void erase_message(Queue& queue, DialogId end, std::int64_t slot);

 private:
  struct Cached {
    DialogRow row;
    bool is_changed = false;
  };

  static DialogId initiator_of(DialogId end) { return std::min(end, other_end(end)); }
  void count(Queue& queue, const MessageRow& message, int sign);
  void write_changes();
  void write_dialogs();
  Duration age_of_oldest(Queue& queue);

  wal::Log& log_;
  wal::Clock clock_;
  std::int64_t last_serial_;
  std::map<std::string, Queue, std::less<>> queues_;
  std::vector<Queue*> changed_queues_;
  std::unordered_map<DialogId, Cached> dialogs_;
  std::vector<DialogId> changed_dialogs_;
  io::Timer empty_cache_;
};

}  // namespace assent::conversation
