#pragma once

#include <map>
#include <string>
#include <utility>

#include <assent/conversation/service.h>
#include <assent/rpc/orchestration_messages.h>

namespace assent::orchestration {

/// The server's part in orchestrations: starting instances, showing them, and keeping events for
/// them. It runs no shape, and stores nothing but groups' states, and outlines to draw.
class Service {
 public:
  Service(io::Loop& loop, wal::Log& log, rpc::Server& server, conversation::Service& queues);

 private:
  /// A caller that awaits an instance.
  struct Watcher {
    Watcher(Service& service, SessionId session, rpc::AwaitInstance call, Callback<Instance> done);

    SessionId session;
    rpc::AwaitInstance call;
    Callback<Instance> done;
    Instant asked;
    io::Timer next_look;
  };
  using Watchers = std::multimap<std::pair<std::string, std::string>, Watcher>;

  Result<> check_exists(const std::string& orchestration) const;
  template <class Call>
  Result<> check(const Call& call) const {
    const Result<> valid = rpc::check_bounds(call);
    return valid ? check_exists(call.orchestration) : valid;
  }

  void declare(SessionId from, const rpc::Declare& call, Callback<> done);
  Result<std::vector<OutlineEntry>> outline(const std::string& orchestration) const;
  void start(SessionId from, rpc::StartInstance call, Callback<rpc::Started> done);
  void create(SessionId from, rpc::StartInstance call, Callback<rpc::Started> done);
  void await(SessionId from, rpc::AwaitInstance&& call, Callback<Instance> done);
  void look(Watcher& watcher);
  Result<rpc::InstancePage> list(const rpc::ListInstances& call);

  using Glimpse = conversation::Service::Glimpse;
  /// Shows `visit` a page of the groups whose ids have the prefix. Returns where to go on from.
  std::optional<std::string> look_through(const std::string& orchestration, std::string_view prefix,
                                          const std::string& after,
                                          absl::FunctionRef<void(const Glimpse&)> visit);

  // events.cpp
  struct Mailbox;
  void publish(SessionId from, rpc::Publish call, Callback<rpc::Accepted> done);
  void drop(SessionId from, rpc::DropEvents call, Callback<rpc::Accepted> done);
  void take(SessionId from, rpc::TakeEvent call, Callback<rpc::Value> done);
  Result<rpc::EventPage> list_events(const rpc::ListEvents& call);
  template <class Call, class Use>
  void with_mailbox(SessionId from, Call call, Use use, Callback<typename Call::Reply> done);

  io::Loop& loop_;
  wal::Log& log_;
  conversation::Service& queues_;
  /// By queue and group.
  Watchers watchers_;
};

}  // namespace assent::orchestration
