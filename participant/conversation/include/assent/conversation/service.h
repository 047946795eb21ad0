#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <assent/host/host.h>
#include <assent/rpc/conversation_messages.h>
#include <assent/rpc/server.h>
#include <assent/wal/log.h>

namespace assent::conversation {

/// A coordinator's queues, on its log.
class Service {
 public:
  Service(io::Loop& loop, wal::Log& log, rpc::Server& server, std::size_t max_open);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  host::Host& host();

  // For the layers above, in the same server

  /// As if the call had come from a client.
  template <class Call>
  void work(SessionId from, Call call, Callback<typename Call::Reply> done);

  /// As the branch commits, the end gets a `timer` message if it is still open. That needs no lock
  /// on its group, but the branch must hold another.
  static void nudge(host::Branch& branch, DialogId end);
  bool is_open(DialogId end);

  bool has_queue(const std::string& name);
  void create_queue(const std::string& name);

  /// A group as it has been committed, seen without its lock.
  struct Glimpse {
    std::string group;
    std::optional<std::string> state;
    std::optional<std::string> parked_for;
    /// Its holder may have committed already.
    bool is_changing = false;
  };
  Glimpse glimpse(const std::string& queue, const std::string& group);

  /// Of those with a state, shorter ids first, until `visit` returns false.
  void glimpse_all(const std::string& queue, std::string_view after,
                   absl::FunctionRef<bool(Glimpse)> visit);

  /// `hook` hears when a group's state has changed, or it has been parked. It must not call back.
  void on_news(std::function<void(const std::string& queue, const std::string& group)> hook);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace assent::conversation
