#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <assent/types.h>

/// What operators are shown, in the library and on the wire. The IDL has the commentary.
namespace assent {

/// Of this release, such as "0.1.0".
std::string_view version();

/// How far an unfinished transaction has come.
enum class Phase : std::uint8_t {
  open,
  voting,
  delegated,
  deciding,
  committing,
  foreign,
  heuristic,
  // Only a participant says these.
  in_doubt,
  forced_commit,
  forced_abort,
};
BOOST_DESCRIBE_ENUM(Phase, open, voting, delegated, deciding, committing, foreign, heuristic,
                    in_doubt, forced_commit, forced_abort)

/// A transaction's wait for a lock.
struct Wait {
  TxId tx;
  std::string resource;
  std::string lock;
  std::vector<TxId> blockers;
};
BOOST_DESCRIBE_STRUCT(Wait, (), (tx, resource, lock, blockers))

struct TxSummary {
  TxId tx;
  Phase phase = Phase::open;
  std::chrono::milliseconds age{};
  std::vector<std::string> participants;
  std::vector<std::string> waiting_for;
  std::vector<Wait> waits;
  std::optional<std::string> trace;
};
BOOST_DESCRIBE_STRUCT(TxSummary, (), (tx, phase, age, participants, waiting_for, waits, trace))

enum class Standing : std::uint8_t { enlisted, asked, prepared, finished };
BOOST_DESCRIBE_ENUM(Standing, enlisted, asked, prepared, finished)

struct PartySummary {
  std::string name;
  Standing standing = Standing::enlisted;
  bool is_connected = false;
};
BOOST_DESCRIBE_STRUCT(PartySummary, (), (name, standing, is_connected))

struct TxDetail {
  Outcome outcome = Outcome::unknown;
  std::string cause;
  std::string credential;
  std::optional<TxSummary> unfinished;
  std::vector<PartySummary> parties;
  std::vector<Wait> holding_up;
};
BOOST_DESCRIBE_STRUCT(TxDetail, (), (outcome, cause, credential, unfinished, parties, holding_up))

enum class ParticipantKind : std::uint8_t { resource, store, database, built_in };
BOOST_DESCRIBE_ENUM(ParticipantKind, resource, store, database, built_in)

struct ParticipantSummary {
  std::string name;
  ParticipantKind kind = ParticipantKind::resource;
  bool is_connected = false;
  std::string address;
  std::int64_t awaited_by = 0;
};
BOOST_DESCRIBE_STRUCT(ParticipantSummary, (), (name, kind, is_connected, address, awaited_by))

struct Deadlock {
  TxId victim;
  std::chrono::milliseconds age{};
  std::string cycle;
};
BOOST_DESCRIBE_STRUCT(Deadlock, (), (victim, age, cycle))

/// Counts times by the first bound that they do not exceed. The last count is of the rest.
struct Histogram {
  Histogram();
  void add(Duration time);

  std::vector<std::int64_t> bounds_us;
  std::vector<std::int64_t> counts;
  std::chrono::microseconds sum{};
};
BOOST_DESCRIBE_STRUCT(Histogram, (), (bounds_us, counts, sum))

/// What a server has done since it started.
struct Totals {
  std::int64_t committed = 0;
  std::int64_t aborted = 0;
  std::int64_t deadlocks = 0;
};
BOOST_DESCRIBE_STRUCT(Totals, (), (committed, aborted, deadlocks))

/// What a node is to its group.
enum class NodeRole : std::uint8_t { leader, follower, lacks_data, absent };
BOOST_DESCRIBE_ENUM(NodeRole, leader, follower, lacks_data, absent)

struct NodeSummary {
  std::string address;
  NodeRole role = NodeRole::absent;
  std::int64_t lag_entries = 0;
  std::int64_t lag_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(NodeSummary, (), (address, role, lag_entries, lag_bytes))

struct GroupStatus {
  /// The one that is answering, and then the others.
  std::vector<NodeSummary> nodes;
  std::int64_t bytes_in_etcd = 0;
  std::string trouble;
};
BOOST_DESCRIBE_STRUCT(GroupStatus, (), (nodes, bytes_in_etcd, trouble))

struct Status {
  std::string server;
  std::string version;
  LogId log{};
  Epoch epoch{};
  std::chrono::milliseconds uptime{};
  bool is_ready = false;
  std::int64_t connections = 0;
  Totals totals;
  std::int64_t unfinished = 0;
  std::int64_t in_doubt = 0;
  std::int64_t heuristic = 0;
  std::chrono::milliseconds oldest{};
  Histogram commit_time;
  Histogram sync_time;
  std::vector<ParticipantSummary> participants;
  std::vector<Wait> waits;
  std::vector<Deadlock> recent_deadlocks;
  std::optional<GroupStatus> group;

  /// Otherwise it is a store, or a node of a group that does not lead it.
  bool is_coordinator() const { return epoch != Epoch{}; }
  bool is_standby() const { return group && !is_coordinator(); }
};
BOOST_DESCRIBE_STRUCT(Status, (),
                      (server, version, log, epoch, uptime, is_ready, connections, totals,
                       unfinished, in_doubt, heuristic, oldest, commit_time, sync_time,
                       participants, waits, recent_deadlocks, group))

}  // namespace assent
