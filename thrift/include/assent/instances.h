#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

/// Instances of orchestrations, as both the library's users and the wire protocol see them.
namespace assent {

enum class InstanceStatus : std::uint8_t { running, suspended, finished, terminated };
BOOST_DESCRIBE_ENUM(InstanceStatus, running, suspended, finished, terminated)

struct HistoryEntry {
  /// Since 1970.
  std::chrono::milliseconds time{};
  std::string text;
};
BOOST_DESCRIBE_STRUCT(HistoryEntry, (), (time, text))

struct Instance {
  std::string id;
  InstanceStatus status = InstanceStatus::running;
  /// Why it is suspended or terminated.
  std::string reason;
  /// JSON. That of a finished instance is its result.
  std::string state;
  /// The shapes that it is in, from the outside inwards.
  std::vector<std::string> position;
  /// Runs in a row of the present shape that have failed.
  std::int32_t attempts = 0;
  /// The latest few entries.
  std::vector<HistoryEntry> history;

  bool has_ended() const { return status >= InstanceStatus::finished; }
};
BOOST_DESCRIBE_STRUCT(Instance, (), (id, status, reason, state, position, attempts, history))

/// Events of one type and key that no instance has taken.
struct UnclaimedEvents {
  std::string type;
  std::string key;
  std::int32_t count = 0;
};
BOOST_DESCRIBE_STRUCT(UnclaimedEvents, (), (type, key, count))

/// One shape of an orchestration, in a list that has each before those inside it.
struct OutlineEntry {
  std::string name;
  /// Such as "atomic" or "receive".
  std::string kind;
  std::int32_t depth = 0;
  /// The part of the shape around it that it is in, such as "otherwise". Empty for the body.
  std::string part;
};
BOOST_DESCRIBE_STRUCT(OutlineEntry, (), (name, kind, depth, part))

}  // namespace assent
