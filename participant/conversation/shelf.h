#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/node_hash_map.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/limits.h>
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
  /// When the message at the head arrived, or one before it.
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

struct StateRow {
  std::optional<std::string> bytes;
  std::optional<Time> expires;
};
BOOST_DESCRIBE_STRUCT(StateRow, (), (bytes, expires))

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
    /// Groups whose last receiver failed.
    std::int64_t failing = 0;
    BOOST_DESCRIBE_CLASS(Row, (),
                         (max_messages, max_bytes, messages, bytes, dialogs, half_ended, parked,
                          alarms, failing),
                         (), ())
  };

  /// As a share of its limits, with what is promised and that much more.
  double fullness(std::size_t messages = 0, std::size_t bytes = 0) const;

  /// Whether all that a client may send without waiting is as good as sure to fit.
  bool is_roomy() const {
    return fullness(limits::amendment_bytes / limits::step_overhead, limits::amendment_bytes) < 0.5;
  }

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
  std::int64_t new_serial();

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

  bool is_open(DialogId end);

  /// Whether a send from an open end would be heard, with ample room and that much lifetime left.
  bool is_clear(DialogId end, DialogRow& row, Duration time);

  /// It stays where it is until the next call about messages.
  const MessageRow& message(DialogId end, std::int64_t slot);
  void put_message(Queue& queue, DialogId end, std::int64_t slot, MessageRow message);

  /// Of the slots [first, stop). What has not been received may be any amount, so it is erased, and
  /// leaves the queue's totals, only so much in each turn of the loop.
  enum class Erasure : std::uint8_t { now, gradual };
  void erase_messages(Queue& queue, DialogId end, std::int64_t first, std::int64_t stop,
                      Erasure erasure);

 private:
  struct Cached {
    DialogRow row;
    bool is_changed = false;
  };

  using Slot = std::pair<DialogId, std::int64_t>;

  const MessageRow& remember(const Slot& slot, MessageRow message);
  std::size_t erase_message(Queue& queue, const Slot& slot);
  void empty_trash();
  void reserve_serials();
  static DialogId initiator_of(DialogId end) { return std::min(end, other_end(end)); }
  void count(Queue& queue, const MessageRow& message, int sign);
  void write_changes();
  void write_dialogs();
  Duration age_of_oldest(Queue& queue);

  wal::Log& log_;
  wal::Clock clock_;
  std::int64_t last_serial_;
  std::int64_t last_reserved_ = 0;
  std::map<std::string, Queue, std::less<>> queues_;
  std::vector<Queue*> changed_queues_;
  absl::node_hash_map<DialogId, Cached> dialogs_;
  std::vector<DialogId> changed_dialogs_;
  io::Timer empty_cache_;
  /// Some of those lately written or read.
  boost::unordered_flat_map<Slot, MessageRow> messages_;
  std::size_t message_bytes_ = 0;
  /// No key of the trash is before this.
  std::string trash_start_;
  /// What gradual erasure has cost since it last emptied.
  std::size_t erased_ = 0;
  io::Timer next_emptying_;
};

}  // namespace assent::conversation
