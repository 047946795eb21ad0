#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <assent/instances.h>
#include <assent/rpc/conversation_messages.h>

/// The IDL's calls for orchestrations.
namespace assent::rpc {

struct Started {
  BranchId branch = BranchId::none;
  bool is_new = false;

  explicit operator bool() const { return is_new; }
};
BOOST_DESCRIBE_STRUCT(Started, (), (branch, is_new))

struct InstancePage {
  std::vector<Instance> instances;
  std::optional<std::string> resume;
};
BOOST_DESCRIBE_STRUCT(InstancePage, (), (instances, resume))

struct EventPage {
  std::vector<UnclaimedEvents> events;
  std::optional<std::string> resume;
};
BOOST_DESCRIBE_STRUCT(EventPage, (), (events, resume))

struct Declare {
  static constexpr std::string_view method = "declare_orchestration";
  using Reply = Nothing;
  std::string orchestration;
  std::vector<OutlineEntry> outline;
};
BOOST_DESCRIBE_STRUCT(Declare, (), (orchestration, outline))

struct AskOutline {
  static constexpr std::string_view method = "outline";
  using Reply = std::vector<OutlineEntry>;
  std::string orchestration;
};
BOOST_DESCRIBE_STRUCT(AskOutline, (), (orchestration))

struct StartInstance {
  static constexpr std::string_view method = "start_instance";
  using Reply = Started;
  Work work;
  std::string orchestration;
  std::string id;
  std::string state;
  bool declares = false;
};
BOOST_DESCRIBE_STRUCT(StartInstance, (), (work, orchestration, id, state, declares))

struct AwaitInstance {
  static constexpr std::string_view method = "await_instance";
  using Reply = Instance;
  std::string orchestration;
  std::string id;
  milliseconds wait{};
};
BOOST_DESCRIBE_STRUCT(AwaitInstance, (), (orchestration, id, wait))

struct ListInstances {
  static constexpr std::string_view method = "instances";
  using Reply = InstancePage;
  std::string orchestration;
  std::optional<InstanceStatus> status;
  std::string resume;
};
BOOST_DESCRIBE_STRUCT(ListInstances, (), (orchestration, status, resume))

struct ListEvents {
  static constexpr std::string_view method = "events";
  using Reply = EventPage;
  std::string orchestration;
  std::string resume;
};
BOOST_DESCRIBE_STRUCT(ListEvents, (), (orchestration, resume))

struct Publish {
  static constexpr std::string_view method = "publish";
  using Reply = Accepted;
  Work work;
  std::string orchestration;
  std::string type;
  std::string key;
  std::string body;
};
BOOST_DESCRIBE_STRUCT(Publish, (), (work, orchestration, type, key, body))

struct DropEvents {
  static constexpr std::string_view method = "drop_events";
  using Reply = Accepted;
  Work work;
  std::string orchestration;
  std::string type;
  std::string key;
};
BOOST_DESCRIBE_STRUCT(DropEvents, (), (work, orchestration, type, key))

struct TakeEvent {
  static constexpr std::string_view method = "take_event";
  using Reply = Value;
  Work work;
  std::string orchestration;
  std::string type;
  std::string key;
  DialogId waiter = DialogId::none;
  std::optional<std::int32_t> peek_past;
};
BOOST_DESCRIBE_STRUCT(TakeEvent, (), (work, orchestration, type, key, waiter, peek_past))

/// What a server accepts. Clients check it too.
Result<> check_orchestration_name(std::string_view name);
Result<> check_instance_id(std::string_view id);
Result<> check_event_type(std::string_view type);
Result<> check_bounds(const StartInstance& call);
Result<> check_bounds(const AwaitInstance& call);
Result<> check_bounds(const ListInstances& call);
Result<> check_bounds(const ListEvents& call);
Result<> check_bounds(const Publish& call);
Result<> check_bounds(const DropEvents& call);
Result<> check_bounds(const TakeEvent& call);

}  // namespace assent::rpc
