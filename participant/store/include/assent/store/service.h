#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <assent/host/uplink.h>
#include <assent/rpc/server.h>
#include <assent/store/engine.h>

namespace assent::store {

/// The stores of one process: serves their calls, and keeps them attached to the coordinator.
class Service {
 public:
  Service(io::Loop& loop, wal::Log& log, rpc::Server& server, const std::vector<std::string>& names,
          const Table::Settings& settings);

  /// `address` is where clients reach `server`; empty if it is the coordinator's own.
  void attach(rpc::Route coordinator, const std::string& address,
              const std::function<void(const Result<>&)>& on_attempt);

  /// The call of that name, from inside the server.
  void lock(SessionId from, rpc::TakeLock call, Callback<rpc::Grant> done);

  void stop_admitting();

  /// No branch is left that the coordinator could finish now.
  bool is_drained() const;

  std::vector<host::Host*> hosts() const;

 private:
  struct Entry {
    std::unique_ptr<Engine> engine;
    std::unique_ptr<host::Uplink> uplink;
  };

  template <class Request>
  void serve(rpc::Server& server);
  template <class Request>
  void run(SessionId from, Request request, Callback<typename Request::Reply> done);
  Engine* find(const std::string& name);

  io::Loop& loop_;
  std::unique_ptr<rpc::Link> coordinator_;
  std::map<std::string, Entry> stores_;
};

}  // namespace assent::store
