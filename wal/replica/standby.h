#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <assent/rpc/link.h>
#include <assent/rpc/server.h>
#include <assent/wal/backups.h>

#include "station.h"

namespace assent::replica {

/// What answers on a node's port while it does not lead. It sends clients on, and tells operators
/// how the node is. Like a store, it knows its own token, and asks the leader about any other.
class Standby {
 public:
  /// Throws `Error` if it cannot listen.
  Standby(Station& station, std::function<NodeRole()> role);

  io::Address address() const { return listener_->address(); }
  rpc::Route route() const { return rpc::route_in_process(server_); }

 private:
  LogId identity() const;
  Failure not_the_leader() const;
  Status status() const;
  void identify(const std::string& shown, Callback<Credential> done);
  void review();

  Station& station_;
  std::function<NodeRole()> role_;
  std::shared_ptr<rpc::Server> server_;
  wal::Backups backups_;
  rpc::Link leader_;
  io::Timer review_;
  std::unique_ptr<io::Listener> listener_;
};

}  // namespace assent::replica
