#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

#include <assent/ids.h>
#include <assent/result.h>

/// Locks and waits, as they are named in the library and on the wire.
namespace assent {

/// In order of strength. `update` is for a reader that means to write: it admits `shared` holders,
/// but no second `update`, so two such readers queue where they would otherwise deadlock.
enum class LockMode : std::uint8_t { shared, update, exclusive };
BOOST_DESCRIBE_ENUM(LockMode, shared, update, exclusive)

/// One key, or every key of a range whether it exists or not.
struct Lock {
  std::string key;
  LockMode mode = LockMode::exclusive;
  /// If present, the lock is on [key, stop). Empty means no end.
  std::optional<std::string> stop;

  friend bool operator==(const Lock&, const Lock&) = default;
};
BOOST_DESCRIBE_STRUCT(Lock, (), (key, mode, stop))

/// Such as `an exclusive lock on "alice"`.
std::string to_string(const Lock& lock);

/// Numbers one lock manager's requests, in order of arrival.
enum class Ticket : std::int64_t {};

struct Blocker {
  TxId tx;
  Ticket ticket{};
  /// Otherwise it is only ahead in the line.
  bool holds = false;
};
BOOST_DESCRIBE_STRUCT(Blocker, (), (tx, ticket, holds))

struct LockWait {
  TxId tx;
  std::chrono::microseconds born{};
  Ticket ticket{};
  Lock lock;
  std::vector<Blocker> blockers;
};
BOOST_DESCRIBE_STRUCT(LockWait, (), (tx, born, ticket, lock, blockers))

/// One step of a deadlock.
struct Standoff {
  TxId waiter;
  std::string_view place;
  Lock lock;
  TxId holder;
};

/// What a deadlock's victim is told: who waits for what, and where.
Failure deadlock_failure(const std::vector<Standoff>& cycle);

}  // namespace assent
