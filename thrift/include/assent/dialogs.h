#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

/// Conversations, as both the library's users and the wire protocol see them.
namespace assent {

/// One end of a dialog. The other end has another.
enum class DialogId : std::int64_t { none = 0 };

enum class MessageKind : std::uint8_t {
  data,
  /// The other side has ended the dialog.
  ended,
  /// It has done so with an error, or the dialog's lifetime has run out. The body is the text.
  error,
  /// This end's timer has fired.
  timer,
};
BOOST_DESCRIBE_ENUM(MessageKind, data, ended, error, timer)

struct Message {
  /// The code of the error that both ends get when a dialog's lifetime runs out.
  static constexpr std::int32_t lifetime_expired = -1;

  DialogId dialog = DialogId::none;
  std::string group;
  /// The queue of the other side.
  std::string sender;
  MessageKind kind = MessageKind::data;
  /// Counts the other side's data from 1. When that side ends the dialog, it is the number of this
  /// side's last message that was received; any later ones were dropped.
  std::int64_t sequence = 0;
  std::string type;
  std::string body;
  std::int32_t error_code = 0;
};
BOOST_DESCRIBE_STRUCT(Message, (), (dialog, group, sender, kind, sequence, type, body, error_code))

struct Dialog {
  DialogId id = DialogId::none;
  std::string group;
};

/// A group that the transaction now has locked, with its state and some of its messages.
struct Batch {
  std::string group;
  std::optional<std::string> state;
  std::vector<Message> messages;

  /// False if no group was ready.
  explicit operator bool() const { return !group.empty(); }
};

struct QueueSummary {
  std::string name;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
  /// To the second, and in the time that the server has run.
  std::chrono::milliseconds oldest{};
  /// Ends that are open here; and those of them whose other side has ended, or whose lifetime has.
  std::int64_t dialogs = 0;
  std::int64_t half_ended = 0;
  std::int64_t parked = 0;
};
BOOST_DESCRIBE_STRUCT(QueueSummary, (),
                      (name, messages, bytes, oldest, dialogs, half_ended, parked))

struct ParkedGroup {
  std::string group;
  std::int64_t messages = 0;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(ParkedGroup, (), (group, messages, reason))

/// What to drop of a parked group, as it goes back to work.
enum class Discard : std::uint8_t { nothing, first_message, all_messages };
BOOST_DESCRIBE_ENUM(Discard, nothing, first_message, all_messages)

}  // namespace assent
