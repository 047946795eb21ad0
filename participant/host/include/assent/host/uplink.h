#pragma once

#include <optional>
#include <string>
#include <vector>

#include <assent/host/host.h>
#include <assent/host/wait_reporter.h>
#include <assent/rpc/link.h>

namespace assent::host {

/// Keeps a host attached to the coordinator, fetching its commands and sending its reports.
///
/// Nothing is kept for resending. Whatever a broken connection loses, the next attachment makes up
/// for: it lists what is in doubt, and the coordinator repeats what is unanswered.
class Uplink final : private rpc::Link::Observer, private Audience {
 public:
  /// `address` is where the resource serves work, if it does. `on_attempt` hears how each try to
  /// attach ends; after a success, the commands that finish recovered branches have been started.
  Uplink(io::Loop& loop, rpc::Link& link, Host& host, std::optional<std::string> address,
         std::function<void(const Result<>&)> on_attempt, Neighbours* neighbours = nullptr);
  Uplink(const Uplink&) = delete;
  Uplink& operator=(const Uplink&) = delete;
  ~Uplink();

  bool is_attached() const { return is_attached_; }

 private:
  bool is_concerned_with(const TxId& tx) const override {
    return neighbours_ == nullptr || !neighbours_->have(tx);
  }
  void hear(const rpc::Report& report) override;
  void on_wait() override;
  void on_connected() override { attach(); }
  void on_disconnected() override;
  void attach();
  void on_attached(const Result<>& attached);
  void catch_up();
  void poll(std::optional<rpc::milliseconds> wait);
  void on_commands(const Result<std::vector<rpc::Command>>& commands);
  void send();

  io::Loop& loop_;
  rpc::Link& link_;
  Host& host_;
  std::optional<std::string> address_;
  std::function<void(const Result<>&)> on_attempt_;
  Neighbours* neighbours_;
  /// The attachment has been sent on this connection.
  bool is_speaking_ = false;
  bool is_attached_ = false;
  int polls_ = 0;
  std::vector<rpc::Report> reports_;
  std::string last_refusal_;
  std::optional<WaitReporter> waits_;
  io::Timer send_;
  io::Timer retry_;
  io::Lifetime lifetime_;
};

}  // namespace assent::host
