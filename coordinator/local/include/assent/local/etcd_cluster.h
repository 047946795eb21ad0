#pragma once

#include <deque>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <assent/local/process.h>

namespace assent::local {

/// etcd of this machine's packages, on loopback, with its data in a scratch directory.
class EtcdCluster {
 public:
  /// With `certificates`, a folder that `assent certs` has filled, clients need TLS and a
  /// certificate. Returns when all members are listening.
  explicit EtcdCluster(std::size_t size, std::filesystem::path certificates = {});

  std::size_t size() const { return members_.size(); }
  Process& process(std::size_t member) { return members_.at(member).process.value(); }
  const Port& port(std::size_t member) const { return members_.at(member).for_clients; }
  std::string url(std::size_t member) const;
  std::string urls() const;

  /// Kills it first, if it is running.
  void start(std::size_t member);

 private:
  struct Member {
    Port for_clients;
    Port for_peers;
    std::optional<Process> process;
  };

  std::filesystem::path certificates_;
  Scratch scratch_;
  std::deque<Member> members_;
};

}  // namespace assent::local
