#include <assent/rpc/bounds.h>
#include <assent/rpc/conversation_messages.h>

namespace assent::rpc {
namespace {

Result<> check_group(const std::optional<std::string_view>& group) {
  if (!group) return {};
  return all_of({unless(!group->empty(), "a group's id cannot be empty"),
                 check_size("a group's id", *group, limits::group_bytes)});
}

}  // namespace

Result<> check_bounds(const CreateQueue& call) {
  return all_of({check_name(call.queue),
                 unless(call.max_messages.value_or(1) > 0 && call.max_bytes.value_or(1) > 0,
                        "a queue's limits must be positive")});
}

Result<> check_bounds(const BeginDialog& call) {
  return all_of({check_name(call.queue), check_name(call.target), check_group(call.group),
                 unless(!call.group || call.related == DialogId::none,
                        "a dialog can name a group or a related dialog, and not both"),
                 unless(call.priority >= 1 && call.priority <= limits::priority,
                        "a priority must be from 1 to 10"),
                 check_span("a dialog's lifetime", call.lifetime, milliseconds{1})});
}

Result<> check_bounds(const Send& call) {
  return all_of({check_size("a message's type", call.type, limits::group_bytes),
                 check_size("a message", call.body, limits::value_bytes)});
}

Result<> check_bounds(const Receive& call) {
  return all_of({check_name(call.queue), check_group(call.group),
                 unless(call.max_messages >= 1, "the most messages to receive must be 1 or more"),
                 unless(!call.group || call.dialog == DialogId::none,
                        "receive can name a group or a dialog, and not both"),
                 check_span("a wait", call.wait, {})});
}

Result<> check_bounds(const NextGroup& call) {
  return all_of({check_name(call.queue), check_span("a wait", call.wait, {})});
}

Result<> check_bounds(const EndDialog& call) {
  return all_of({unless(call.farewell != Farewell::error || call.error_code > 0,
                        "an error's code must be positive"),
                 check_size("an error's text", call.text, limits::reason_bytes)});
}

Result<> check_bounds(const MoveDialog& call) {
  return check_group(call.group);
}

Result<> check_bounds(const SetTimer& call) {
  return check_span("a timer", call.delay, {});
}

Result<> check_bounds(const GetState& call) {
  return all_of({check_name(call.queue), check_group(call.group)});
}

Result<> check_bounds(const SetState& call) {
  return all_of(
      {check_name(call.queue), check_group(call.group),
       check_span("a state's lifetime", call.lifetime, {}),
       call.state ? check_size("a group's state", *call.state, limits::value_bytes) : Result<>{}});
}

}  // namespace assent::rpc
