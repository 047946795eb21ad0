#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

/// Lease locks, as both the library's users and the wire protocol see them.
namespace assent {

/// How far a request for a lease has come. It is a success if it is finished.
enum class LeaseState : std::uint8_t { waiting, finished, timeout };
BOOST_DESCRIBE_ENUM(LeaseState, waiting, finished, timeout)

/// A holder, whose request is finished, or a waiter.
struct LeaseClaim {
  std::string key;
  std::string owner;
  LeaseState state = LeaseState::waiting;
  /// Zero for a waiter.
  std::int64_t token = 0;
  /// Until it expires, or gives up.
  std::chrono::milliseconds time_left{};
};
BOOST_DESCRIBE_STRUCT(LeaseClaim, (), (key, owner, state, token, time_left))

}  // namespace assent
