#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <assent/replica/etcd.h>
#include <assent/status.h>

/// What a group keeps in etcd.
namespace assent::replica {

/// A place in the group's log, between two batches.
struct Position {
  /// Random, from the group's founding.
  std::int64_t group = 0;
  /// The last entry before it. They count from 1.
  std::int64_t entry = 0;
  /// Of all batches so far.
  std::int64_t bytes = 0;
  /// Random, from the last batch, so that two logs that have parted are never taken for one.
  std::int64_t stamp = 0;
  /// etcd has been seen to lack some of this copy, which is then never replaced or built on.
  bool has_parted = false;

  friend bool operator==(const Position&, const Position&) = default;
};
BOOST_DESCRIBE_STRUCT(Position, (), (group, entry, bytes, stamp, has_parted))

struct Charter {
  static constexpr std::int32_t current_format = 1;

  std::int32_t format = 0;
  /// The log in etcd starts here. What came before is only in the nodes' copies.
  Position trimmed;
};
BOOST_DESCRIBE_STRUCT(Charter, (), (format, trimmed))

/// Every write of a leader's is on condition that its claim still stands.
struct Claim {
  std::string address;
  /// Random, for the process and for the election.
  std::int64_t run = 0;
  std::int64_t election = 0;
};
BOOST_DESCRIBE_STRUCT(Claim, (), (address, run, election))

/// Written again and again by the leader. No one replaces it until one has stood for this long.
struct Pulse {
  std::chrono::milliseconds patience{};
};
BOOST_DESCRIBE_STRUCT(Pulse, (), (patience))

/// What a node says of itself.
struct Report {
  NodeRole role = NodeRole::lacks_data;
  Position position;
};
BOOST_DESCRIBE_STRUCT(Report, (), (role, position))

class Keys {
 public:
  explicit Keys(const std::string& group) : prefix_{"/assent/" + group + '/'} {}

  std::string charter() const { return prefix_ + "charter"; }
  std::string claim() const { return prefix_ + "claim"; }
  std::string pulse() const { return prefix_ + "pulse"; }
  std::string report(const std::string& address) const { return prefix_ + "nodes/" + address; }
  Etcd::Span reports() const { return {report(""), prefix_ + "nodes0"}; }

  std::string entry(std::int64_t number) const;
  Etcd::Span entries_from(std::int64_t first, std::int64_t limit) const;

 private:
  std::string prefix_;
};

}  // namespace assent::replica
