#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <assent/client/attempt.h>
#include <assent/io/blocking.h>
#include <assent/server/node.h>
#include <assent/sim/disk.h>
#include <assent/sim/etcd.h>
#include <assent/store/node.h>

namespace assent::sim {

/// The result of an operation that a simulation has started, once there is one.
template <class T>
using Future = std::shared_ptr<std::optional<Result<T>>>;

/// A coordinator, stores and applications, each a party with a name and a machine of its own.
class Simulation {
 public:
  static constexpr const char* coordinator = "coordinator";
  static constexpr const char* credential = "simulated";
  static constexpr std::uint16_t port = 7460;

  struct Settings {
    std::uint64_t seed = 1;
    /// Stores on the coordinator's own log.
    std::vector<std::string> inner_stores{"main"};
    commit::Coordinator::Settings coordinator;
    std::size_t store_max_open = limits::open_transactions;
    /// If there are any, these nodes are the coordinator between them.
    std::vector<std::string> group;
    std::int64_t kept_bytes = replica::Settings{}.kept_bytes;
    /// Further coordinators that share the stores, by the application that uses each.
    std::map<std::string, std::string> other_coordinators;
  };

  /// Starts the coordinator and the stores, and lets them attach.
  Simulation(const std::vector<std::string>& stores, Settings settings);
  explicit Simulation(const std::vector<std::string>& stores) : Simulation{stores, Settings{}} {}
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  /// Starts a client process. `on_start` runs now, and after each restart.
  void start_application(const std::string& name, std::function<void(client::Agent&)> on_start);

  /// The same, and lets it connect.
  void add_application(const std::string& name,
                       std::function<void(client::Agent&)> on_start = nullptr);

  World& world() { return world_; }
  Network& network() { return world_.network(); }
  Storage& storage(const std::string& party) { return parties_.at(party).storage; }
  client::Agent& agent(const std::string& party) { return *parties_.at(party).agent; }
  /// For a client that is embedded in a server.
  rpc::Route route_within(const std::string& party) const {
    return parties_.at(party).daemon->route();
  }
  EtcdCluster& etcd() { return etcd_; }
  Machine& machine(const std::string& party) {
    return party == EtcdCluster::name ? etcd_.machine() : *parties_.at(party).machine;
  }
  bool is_application(const std::string& party) const { return parties_.at(party).is_application; }
  bool is_up(const std::string& party) const { return parties_.at(party).machine != nullptr; }

  /// The parties that the coordinator is.
  std::vector<std::string> nodes() const;
  /// Those of them that take themselves to lead.
  std::vector<std::string> leaders() const;

  /// Of all the stores that are up.
  std::vector<host::Host*> store_hosts() const;
  std::size_t open_branches() const;

  void crash(const std::string& party);
  void restart(const std::string& party);
  void crash_and_restart(const std::string& party);
  /// What SIGTERM does.
  void drain_and_stop(const std::string& party);

  void step() { world_.step(world_.now() + std::chrono::hours{1}); }
  void run_for(Duration time);

  /// Throws if `done` is still false after `patience`.
  void run_until(absl::FunctionRef<bool()> done, Duration patience = std::chrono::minutes{10});

  /// An application that dies first never has its result.
  template <class T>
  Future<T> start(const std::string& application, io::Operation<T> operation) {
    auto future = std::make_shared<std::optional<Result<T>>>();
    Machine& machine = *parties_.at(application).machine;
    machine.post([&machine, future, operation = std::move(operation)]() mutable {
      operation([&machine, future](Result<T> result) {
        if (machine.is_alive()) future->emplace(std::move(result));
      });
    });
    return future;
  }

  template <class T>
  Result<T> await(const Future<T>& future) {
    run_until([&] { return future->has_value(); });
    return future->value();
  }

  /// One call from an application to the coordinator.
  template <class Call>
  Result<typename Call::Reply> ask(const std::string& application, Call call) {
    using Reply = typename Call::Reply;
    return await(start<Reply>(
        application, [&](Callback<Reply> done) { agent(application).ask(call, std::move(done)); }));
  }

 private:
  struct Party {
    Storage storage;
    bool is_application = false;
    std::function<void(client::Agent&)> on_start;
    std::unique_ptr<Machine> machine;
    std::unique_ptr<wal::Daemon> daemon;
    std::unique_ptr<client::Agent> agent;

    /// Null unless it is serving.
    const host::Site* site() const;
  };

  std::unique_ptr<wal::Daemon> start_daemon(Machine& machine, std::unique_ptr<wal::Disk> disk);

  Settings settings_;
  World world_;
  EtcdCluster etcd_{world_};
  std::map<std::string, Party> parties_;
};

}  // namespace assent::sim
