#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <assent/host/uplink.h>
#include <assent/rpc/server.h>

namespace assent::host {

/// The resources that one server gives work to. It drops the work of clients that give up or go,
/// and keeps the resources attached to the coordinator. They must outlive it.
class Site {
 public:
  Site(io::Loop& loop, rpc::Server& server, std::vector<Host*> hosts);

  /// `address` is where clients reach the server; empty if it is the coordinator's own.
  void attach(rpc::Route coordinator, const std::string& address,
              const std::function<void(const Result<>&)>& on_attempt);

  void stop_admitting();

  /// No branch is left that the coordinator could finish now.
  bool is_drained() const;

  bool is_attached() const;

  /// Null until `attach`.
  rpc::Link* coordinator() { return coordinator_.get(); }

  /// The transactions that have been working with locks for `time`, once for each resource.
  std::vector<TxSummary> lock_holders(Duration time) const;

  const std::vector<Host*>& hosts() const { return hosts_; }

 private:
  io::Loop& loop_;
  std::vector<Host*> hosts_;
  std::unique_ptr<rpc::Link> coordinator_;
  /// One for each host, once attached.
  std::vector<std::unique_ptr<Uplink>> uplinks_;
};

}  // namespace assent::host
