#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <assent/dialogs.h>
#include <assent/rpc/messages.h>

/// The IDL's calls for conversations.
namespace assent::rpc {

/// The resource, in every coordinator, that has its queues.
inline constexpr std::string_view conversations = "assent.queues";

enum class Farewell : std::uint8_t { normal, error, clean_up, expire };
BOOST_DESCRIBE_ENUM(Farewell, normal, error, clean_up, expire)

/// An orchestration's instances are the groups of the queue that has its name after this.
inline constexpr std::string_view orchestration_prefix = "orchestration.";

struct Begun {
  BranchId branch = BranchId::none;
  DialogId dialog = DialogId::none;
  std::string group;
  bool is_clear = false;

  explicit operator Dialog() && { return {dialog, std::move(group)}; }
};
BOOST_DESCRIBE_STRUCT(Begun, (), (branch, dialog, group, is_clear))

struct Accepted {
  BranchId branch = BranchId::none;
  bool is_sent = true;
  bool is_clear = false;

  explicit operator bool() const { return is_sent; }
};
BOOST_DESCRIBE_STRUCT(Accepted, (), (branch, is_sent, is_clear))

struct Delivery {
  BranchId branch = BranchId::none;
  std::string group;
  std::optional<std::string> state;
  std::vector<Message> messages;
  bool is_clear = true;
  microseconds clock{};

  explicit operator Batch() && { return {std::move(group), std::move(state), std::move(messages)}; }
};
BOOST_DESCRIBE_STRUCT(Delivery, (), (branch, group, state, messages, is_clear, clock))

struct HalfEnded {
  std::vector<DialogId> dialogs;
  std::optional<std::string> resume;
};
BOOST_DESCRIBE_STRUCT(HalfEnded, (), (dialogs, resume))

struct CreateQueue {
  static constexpr std::string_view method = "create_queue";
  using Reply = Nothing;
  std::string queue;
  std::optional<std::int64_t> max_messages;
  std::optional<std::int64_t> max_bytes;
};
BOOST_DESCRIBE_STRUCT(CreateQueue, (), (queue, max_messages, max_bytes))

struct BeginDialog {
  static constexpr std::string_view method = "begin_dialog";
  using Reply = Begun;
  Work work;
  std::string queue;
  std::string target;
  std::optional<std::string> group;
  DialogId related = DialogId::none;
  std::int32_t priority = 5;
  std::optional<milliseconds> lifetime;
};
BOOST_DESCRIBE_STRUCT(BeginDialog, (), (work, queue, target, group, related, priority, lifetime))

struct Send {
  static constexpr std::string_view method = "send";
  using Reply = Accepted;
  Work work;
  DialogId dialog = DialogId::none;
  std::string type;
  std::string body;
  bool was_clear = false;
};
BOOST_DESCRIBE_STRUCT(Send, (), (work, dialog, type, body, was_clear))

struct Receive {
  static constexpr std::string_view method = "receive";
  using Reply = Delivery;
  Work work;
  std::string queue;
  std::int32_t max_messages = 1;
  milliseconds wait{};
  std::optional<std::string> group;
  DialogId dialog = DialogId::none;
  bool eases_off = false;
  bool reserves = false;
};
BOOST_DESCRIBE_STRUCT(Receive, (),
                      (work, queue, max_messages, wait, group, dialog, eases_off, reserves))

struct NextGroup {
  static constexpr std::string_view method = "next_group";
  using Reply = Delivery;
  Work work;
  std::string queue;
  milliseconds wait{};
};
BOOST_DESCRIBE_STRUCT(NextGroup, (), (work, queue, wait))

struct EndDialog {
  static constexpr std::string_view method = "end_dialog";
  using Reply = Accepted;
  Work work;
  DialogId dialog = DialogId::none;
  Farewell farewell = Farewell::normal;
  std::int32_t error_code = 0;
  std::string text;
};
BOOST_DESCRIBE_STRUCT(EndDialog, (), (work, dialog, farewell, error_code, text))

struct MoveDialog {
  static constexpr std::string_view method = "move_dialog";
  using Reply = Accepted;
  Work work;
  DialogId dialog = DialogId::none;
  std::string group;
};
BOOST_DESCRIBE_STRUCT(MoveDialog, (), (work, dialog, group))

struct SetTimer {
  static constexpr std::string_view method = "set_timer";
  using Reply = Accepted;
  Work work;
  DialogId dialog = DialogId::none;
  std::optional<milliseconds> delay;
};
BOOST_DESCRIBE_STRUCT(SetTimer, (), (work, dialog, delay))

struct GetState {
  static constexpr std::string_view method = "get_state";
  using Reply = Value;
  Work work;
  std::string queue;
  std::string group;
};
BOOST_DESCRIBE_STRUCT(GetState, (), (work, queue, group))

struct SetState {
  static constexpr std::string_view method = "set_state";
  using Reply = Accepted;
  Work work;
  std::string queue;
  std::string group;
  std::optional<std::string> state;
  std::optional<milliseconds> lifetime;
};
BOOST_DESCRIBE_STRUCT(SetState, (), (work, queue, group, state, lifetime))

struct Amend {
  static constexpr std::string_view method = "amend";
  using Reply = OneWay;
  Work work;
  std::vector<Send> sent;
  std::vector<SetTimer> timed;
  std::vector<SetState> stated;
  std::vector<EndDialog> ended;
};
BOOST_DESCRIBE_STRUCT(Amend, (), (work, sent, timed, stated, ended))

struct NoteFailure {
  static constexpr std::string_view method = "note_failure";
  using Reply = OneWay;
  std::string queue;
  std::string group;
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(NoteFailure, (), (queue, group, reason))

struct ListQueues {
  static constexpr std::string_view method = "queues";
  using Reply = std::vector<QueueSummary>;
  std::string after;
};
BOOST_DESCRIBE_STRUCT(ListQueues, (), (after))

struct ListParked {
  static constexpr std::string_view method = "parked";
  using Reply = std::vector<ParkedGroup>;
  std::string queue;
  std::string after;
};
BOOST_DESCRIBE_STRUCT(ListParked, (), (queue, after))

struct Unpark {
  static constexpr std::string_view method = "unpark";
  using Reply = Nothing;
  std::string queue;
  std::string group;
  Discard discard = Discard::nothing;
};
BOOST_DESCRIBE_STRUCT(Unpark, (), (queue, group, discard))

struct ListHalfEnded {
  static constexpr std::string_view method = "half_ended";
  using Reply = HalfEnded;
  std::string queue;
  milliseconds older_than{};
  std::string resume;
};
BOOST_DESCRIBE_STRUCT(ListHalfEnded, (), (queue, older_than, resume))

/// What a server accepts. Clients check it too.
Result<> check_bounds(const CreateQueue& call);
Result<> check_bounds(const BeginDialog& call);
Result<> check_bounds(const Send& call);
Result<> check_bounds(const Receive& call);
Result<> check_bounds(const NextGroup& call);
Result<> check_bounds(const EndDialog& call);
Result<> check_bounds(const MoveDialog& call);
Result<> check_bounds(const SetTimer& call);
Result<> check_bounds(const GetState& call);
Result<> check_bounds(const SetState& call);

}  // namespace assent::rpc
