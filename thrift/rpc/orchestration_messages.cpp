#include <assent/rpc/bounds.h>
#include <assent/rpc/orchestration_messages.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

Result<> check_short_name(std::string_view what, std::string_view name) {
  if (check_name(name) && name.size() <= limits::orchestration_name_bytes) return {};
  return fail(ErrorKind::invalid, "{} cannot be {}; use 1 to {} letters, digits, '_', '-' and '.'",
              what, text::quoted(name), limits::orchestration_name_bytes);
}

template <class Call>
Result<> check_event(const Call& call) {
  return all_of({check_orchestration_name(call.orchestration), check_event_type(call.type),
                 check_size("an event's key", call.key, limits::instance_id_bytes)});
}

Result<> check_listing(const auto& call) {
  return all_of({check_orchestration_name(call.orchestration),
                 check_size("a place in the list", call.resume, limits::group_bytes)});
}

}  // namespace

Result<> check_orchestration_name(std::string_view name) {
  return check_short_name("an orchestration's name", name);
}

Result<> check_instance_id(std::string_view id) {
  return all_of({unless(!id.empty(), "an instance's id cannot be empty"),
                 check_size("an instance's id", id, limits::instance_id_bytes)});
}

Result<> check_event_type(std::string_view type) {
  return check_short_name("an event's type", type);
}

Result<> check_bounds(const StartInstance& call) {
  return all_of({check_orchestration_name(call.orchestration), check_instance_id(call.id),
                 check_size("an instance's state", call.state, limits::instance_bytes)});
}

Result<> check_bounds(const AwaitInstance& call) {
  return all_of({check_orchestration_name(call.orchestration), check_instance_id(call.id),
                 check_span("a wait", call.wait, {})});
}

Result<> check_bounds(const ListInstances& call) {
  return check_listing(call);
}

Result<> check_bounds(const ListEvents& call) {
  return check_listing(call);
}

Result<> check_bounds(const Publish& call) {
  return all_of({check_event(call), check_size("an event", call.body, limits::value_bytes)});
}

Result<> check_bounds(const DropEvents& call) {
  return check_event(call);
}

Result<> check_bounds(const TakeEvent& call) {
  return all_of(
      {check_event(call), unless(call.peek_past.value_or(0) >= 0, "a count cannot be negative")});
}

}  // namespace assent::rpc
