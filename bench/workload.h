#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <string>

#include <assent/client.h>
#include <assent/local/database_server.h>

namespace assent::bench {

using Random = std::minstd_rand;

inline constexpr int conversation_groups = 1000;
inline constexpr std::size_t conversation_bytes = 200;

struct WorkloadOptions {
  /// Otherwise the coordinator and each participant is a process of its own.
  bool is_embedded = false;
  /// The coordinator is three nodes, on three members of etcd.
  bool is_replicated = false;
  /// Every connection uses TLS.
  bool has_tls = false;
  /// /metrics is read every second.
  bool is_scraped = false;
  bool hides_gap = false;
  int rows = 100'000;
  /// Half of the transfers lock the stores in the other order, and so may deadlock.
  bool both_ways = false;
  /// Both rows are in one store.
  bool one_store = false;
  /// Each SQL statement is waited for, and not queued.
  bool executes = false;
  /// All clients want the same lease.
  bool one_key = false;
  int groups = conversation_groups;
  /// Instances that wait throughout.
  int waiting = 0;
};

struct ParticipantOptions {
  std::string name;
  std::string coordinator;
  ClientOptions client;
  HostOptions host;
};

/// Servers with default settings, and one operation to time against them.
class Workload {
 public:
  virtual ~Workload() = default;

  virtual void run(Random& random) = 0;
  virtual Awaitable<> async_run(Random& /*random*/) {
    throw std::logic_error{"it runs only on threads"};
  }

  /// Throws unless the servers show that exactly `operations` took effect.
  virtual void verify(std::int64_t /*operations*/) {}

  /// Of the server that holds the data, if it is a process of its own.
  virtual double resident_mb() { return 0; }
};

/// Two participants that do nothing but vote yes.
std::unique_ptr<Workload> make_commit(const WorkloadOptions& options);

/// The body of one such participant's process.
void run_participant(const ParticipantOptions& options);

/// Moves 1 between random rows of two stores.
std::unique_ptr<Workload> make_transfer(const WorkloadOptions& options);

/// Locks a lease and unlocks it.
std::unique_ptr<Workload> make_lease(const WorkloadOptions& options);

/// Locks a group, receives a message, updates the group's state, and sends a message.
std::unique_ptr<Workload> make_conversation(const WorkloadOptions& options);
std::unique_ptr<Workload> make_postgres_queue(int clients);

/// Starts an instance of three atomic scopes, and awaits its end.
std::unique_ptr<Workload> make_orchestration(const WorkloadOptions& options);

/// A transfer between two database servers.
std::unique_ptr<Workload> make_sql(const WorkloadOptions& options,
                                   local::DatabaseServer::Kind kind);

/// The same on PostgreSQL with no coordinator: each client prepares both branches at once, and then
/// commits both at once. It logs nothing and could recover nothing.
std::unique_ptr<Workload> make_ceiling(const WorkloadOptions& options, int clients);

}  // namespace assent::bench
