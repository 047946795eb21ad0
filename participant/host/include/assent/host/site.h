#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <assent/host/liaison.h>
#include <assent/rpc/server.h>

namespace assent::host {

/// The resources that one server gives work to. It drops the work of clients that give up or go,
/// and keeps the resources attached to each of their coordinators. They must outlive it.
class Site {
 public:
  Site(io::Loop& loop, rpc::Server& server, std::vector<Host*> hosts);

  /// `address` is where clients reach the server; empty if it is the coordinator's own.
  /// Each route is to one process: a coordinator, or a node of a group. Which are which comes out
  /// as they answer.
  void attach(std::vector<rpc::Route> routes, std::string address, Liaison::OnAttached on_attached);

  void stop_admitting();

  /// No branch is left that the coordinator could finish now.
  bool is_drained() const;

  /// To any coordinator, and to one.
  bool is_attached() const;
  bool is_attached_to(LogId log) const;

  Liaison::Peers& liaisons() { return liaisons_; }

  /// The transactions that have been working with locks for `time`, once for each resource.
  std::vector<TxSummary> lock_holders(Duration time) const;

  const std::vector<Host*>& hosts() const { return hosts_; }

 private:
  void choose_liaisons();

  io::Loop& loop_;
  std::vector<Host*> hosts_;
  std::string address_;
  Liaison::OnAttached on_attached_;
  /// The latest of each log. A run before it has been replaced, whether it knows or not.
  std::map<LogId, Epoch> epochs_;
  io::Timer choice_;
  Liaison::Peers liaisons_;
};

}  // namespace assent::host
