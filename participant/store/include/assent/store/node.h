#pragma once

#include <memory>
#include <optional>
#include <string>

#include <assent/host/site.h>
#include <assent/store/service.h>
#include <assent/wal/backups.h>
#include <assent/wal/node.h>

namespace assent::store {

/// A store with a log and a port of its own: all of `assent store` but the threads and the disk.
class Node final : public wal::Node {
 public:
  struct Settings {
    std::string name;
    io::Address listen;
    /// What clients are told to dial, if not `listen`.
    std::optional<io::Address> advertise;
    std::string credential;
    std::size_t max_open = limits::open_transactions;
    bool replaces = false;
    io::ServerTls tls;
  };

  Node(io::Loop& loop, std::unique_ptr<wal::Disk> disk, const Settings& settings,
       std::vector<rpc::Route> coordinators);

  io::Address address() const { return listener_->address(); }
  rpc::Route route() const override { return rpc::route_in_process(server_); }
  const host::Site& site() const { return site_; }

 private:
  host::Host& host() { return *site_.hosts().front(); }
  void identify(const std::string& shown, LogId log, Callback<Credential> done);
  void ask_in_turn(std::string shown, std::vector<rpc::Link*> coordinators, Failure otherwise,
                   Callback<Credential> done);
  void review();
  void serve_operators();
  Status status();

  void stop_admitting() override { site_.stop_admitting(); }
  bool is_drained() const override { return site_.is_drained(); }

  std::shared_ptr<rpc::Server> server_;
  wal::Backups backups_;
  Service service_;
  host::Site site_;
  io::Timer review_;
  std::unique_ptr<io::Listener> listener_;
};

}  // namespace assent::store
