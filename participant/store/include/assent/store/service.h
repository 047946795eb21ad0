#pragma once

#include <map>
#include <memory>
#include <string>

#include <assent/rpc/server.h>
#include <assent/store/engine.h>

namespace assent::store {

/// The stores of one process, and their calls.
class Service {
 public:
  Service(io::Loop& loop, wal::Log& log, rpc::Server& server, const std::vector<std::string>& names,
          const Table::Settings& settings);

  /// The call of that name, from inside the server.
  void lock(SessionId from, rpc::TakeLock call, Callback<rpc::Grant> done);

  std::vector<host::Host*> hosts() const;

 private:
  template <class Request>
  void serve(rpc::Server& server);
  template <class Request>
  void run(SessionId from, Request request, Callback<typename Request::Reply> done);
  Engine* find(const std::string& name);

  std::map<std::string, std::unique_ptr<Engine>> stores_;
};

}  // namespace assent::store
