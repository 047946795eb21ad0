#pragma once

#include <optional>
#include <string>
#include <vector>

#include <assent/local/etcd_cluster.h>

#include "banks.h"
#include "measurement.h"
#include "workload.h"

namespace assent::bench {

/// What a workload is compared with. It stays warm between rounds.
class Peer {
 public:
  static constexpr int most_clients = 64;

  /// Returns once it has warmed up.
  explicit Peer(const std::string& workload);
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer();

  static std::string name_for(const std::string& workload);

  /// Whether a workload's peer is the PostgreSQL queue.
  static bool is_queue(const std::string& workload) {
    return workload == "conversation" || workload == "orchestration";
  }

  Measurement measure(int clients, Duration time);

 private:
  std::vector<std::string> command_for(const std::string& workload);
  std::vector<std::string> start_etcd();

  local::Scratch scratch_;
  std::optional<Banks> banks_;
  std::optional<local::EtcdCluster> etcd_;
  /// It is one or the other.
  std::optional<local::Process> process_;
  std::unique_ptr<Workload> workload_;
};

}  // namespace assent::bench
