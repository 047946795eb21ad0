#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <assent/commit/coordinator.h>
#include <assent/conversation/service.h>
#include <assent/host/site.h>
#include <assent/keeper/service.h>
#include <assent/lease/service.h>
#include <assent/orchestration/service.h>
#include <assent/replica/member.h>
#include <assent/server/credentials.h>
#include <assent/store/service.h>
#include <assent/wal/backups.h>
#include <assent/wal/node.h>

namespace assent::server {

/// A coordinator and its built-in resources on one log: all of `assent serve` but the threads
/// and the disk.
class Node final : public wal::Node {
 public:
  static constexpr const char* owner = "a coordinator";

  struct Settings {
    std::optional<io::Address> listen;
    std::string credential;
    std::vector<std::string> stores;
    commit::Coordinator::Settings coordinator;
    std::vector<sql::Source> databases;
    std::vector<std::string> replaced;
    io::ServerTls tls;
  };

  Node(io::Loop& loop, std::unique_ptr<wal::Disk> disk, const Settings& settings);

  /// For a node of a group, to make one each time that it is elected.
  static replica::Member::Build builder(io::Loop& loop, Settings settings);

  std::optional<io::Address> address() const;
  rpc::Route route() const override { return rpc::route_in_process(server_); }
  const host::Site& site() const { return site_; }

 private:
  template <class... Calls>
  void serve();
  template <class Call>
  void serve_to_parties();
  void serve_clients();
  void serve_surveys();
  template <class Call>
  void lock_and_handle(SessionId from, Call call, Callback<typename Call::Reply> done);

  std::vector<host::Host*> hosts();
  void stop_admitting() override;
  bool is_drained() const override { return coordinator_.is_drained(); }
  void close() override { coordinator_.detach_all(); }

  std::shared_ptr<rpc::Server> server_;
  Credentials credentials_;
  wal::Backups backups_;
  commit::Coordinator coordinator_;
  store::Service stores_;
  lease::Service leases_;
  conversation::Service conversations_;
  orchestration::Service orchestrations_;
  keeper::Service databases_;
  host::Site site_;
  std::unique_ptr<io::Listener> listener_;
};

}  // namespace assent::server
