#pragma once

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <assent/client.h>
#include <assent/local/etcd_cluster.h>

namespace assent::local {

/// A coordinator and some stores, as processes on loopback, with their data and their own token in
/// a scratch directory. Nothing is left when it is destroyed.
class Cluster {
 public:
  static constexpr const char* coordinator = "coordinator";

  enum class Wire : std::uint8_t { plain, tls };

  explicit Cluster(const std::vector<std::string>& stores = {},
                   std::vector<std::string> coordinator_flags = {}, Wire wire = Wire::plain,
                   std::filesystem::path program = sibling_program("assent"));

  /// A coordinator that is these nodes.
  struct Group {
    const EtcdCluster& etcd;
    std::vector<std::string> nodes{"node-1", "node-2", "node-3"};
  };

  /// Returns once it has a leader.
  explicit Cluster(const Group& group, const std::vector<std::string>& stores = {},
                   std::vector<std::string> coordinator_flags = {}, Wire wire = Wire::plain);

  struct Launch {
    /// Each is NAME=VALUE.
    std::vector<std::string> environment;
    /// For a store: where it finds the coordinator, and where it says that it is, if not directly.
    std::string coordinator;
    std::string advertise;
    /// For a node, if not the group's.
    std::string etcd;
  };

  /// Returns when the member is listening.
  void start(const std::string& member, const Launch& launch = {});

  /// Returns its exit status.
  int stop(const std::string& member, int signal = SIGKILL);

  /// These throw if a member has ended with any other status, or at all.
  void check_ending(const std::string& member, std::optional<int> expected);
  void check_alive();

  Process& process(const std::string& member) { return members_.at(member).process.value(); }
  const Port& port(const std::string& member) const { return members_.at(member).port; }
  std::filesystem::path data(const std::string& member) const { return scratch_ / member; }
  std::string log(const std::string& member) const { return read_file(log_file(member)); }

  std::string last_words(const std::string& member) const;

  const std::vector<std::string>& nodes() const { return nodes_; }
  /// Waits for the group to have one.
  std::string leader() const;

  /// Of all the nodes.
  std::string address() const;
  std::filesystem::path token_file() const { return scratch_ / "token"; }
  ClientOptions client_options() const;
  Client client() const { return Client{address(), client_options()}; }

  /// `command`, with the flags that aim a tool at this cluster.
  std::vector<std::string> aimed(std::vector<std::string> command) const;

 private:
  struct Member {
    Port port;
    std::optional<Process> process;
  };

  void start_all(const std::vector<std::string>& stores);
  void await(const std::string& member, absl::FunctionRef<bool()> is_ready);
  std::filesystem::path log_file(const std::string& member) const {
    return scratch_ / (member + ".log");
  }

  Scratch scratch_;
  std::vector<std::string> nodes_{coordinator};
  std::string etcd_;
  Wire wire_;
  std::filesystem::path program_;
  std::vector<std::string> coordinator_flags_;
  std::map<std::string, Member> members_;
};

}  // namespace assent::local
