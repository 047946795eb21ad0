#pragma once

#include <functional>
#include <list>
#include <set>
#include <string>
#include <vector>

#include <assent/host/uplink.h>

namespace assent::host {

/// A site's connection to one address. While it is on duty, the site's hosts are attached there.
class Liaison final : private rpc::Link::Observer, private Neighbours {
 public:
  using Peers = std::list<Liaison>;
  using OnAttached = std::function<void(const rpc::Route&)>;

  /// `peers` include this one. `on_change` hears of each connection made or lost.
  Liaison(io::Loop& loop, rpc::Route route, const Peers& peers, Task on_change);
  Liaison(const Liaison&) = delete;
  Liaison& operator=(const Liaison&) = delete;
  ~Liaison() = default;

  rpc::Link& link() { return link_; }
  const rpc::Link& link() const { return link_; }

  /// The last that it met, or zero.
  LogId log() const { return log_; }

  void take_duty(const std::vector<Host*>& hosts, const std::string& address,
                 const OnAttached& on_attached);
  void stand_down();

  bool serves(LogId log) const { return !uplinks_.empty() && log == log_; }
  bool is_attached() const;

  /// Its coordinator was told of transactions whose own was away and is now back, and will list
  /// them as foreign until the hosts attach again.
  bool has_been_told_of_others() const;

 private:
  void on_connected() override;
  void on_disconnected() override { on_change_(); }

  bool have(const TxId& tx) const override;
  std::optional<std::vector<rpc::Bulletin>> news() const override;
  void pass_on(std::vector<rpc::Bulletin> bulletins) override;
  bool is_anothers(LogId log) const;

  io::Loop& loop_;
  const Peers& peers_;
  Task on_change_;
  LogId log_{};
  mutable std::set<LogId> strays_;
  std::vector<rpc::Bulletin> bulletins_;
  Instant bulletins_heard_;
  rpc::Link link_;
  std::list<Uplink> uplinks_;
};

}  // namespace assent::host
