#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

#include <assent/ids.h>

/// Values that both the library's users and the wire protocol see.
namespace assent {

using Duration = std::chrono::steady_clock::duration;
using Instant = std::chrono::steady_clock::time_point;

enum class Outcome : std::uint8_t {
  unknown,  ///< The coordinator cannot say: the id is not its own, or is too old.
  committed,
  aborted,
  pending,    ///< Not settled yet. Ask again.
  heuristic,  ///< It was decided, and then someone finished a part of it the other way.
};
BOOST_DESCRIBE_ENUM(Outcome, unknown, committed, aborted, pending, heuristic)

enum class Isolation : std::uint8_t { serializable, repeatable_read, read_committed };
BOOST_DESCRIBE_ENUM(Isolation, serializable, repeatable_read, read_committed)
inline constexpr std::array all_levels{Isolation::serializable, Isolation::repeatable_read,
                                       Isolation::read_committed};

/// A prepared branch that an operator finished without waiting to hear its outcome.
struct Forced {
  TxId tx;
  Outcome outcome = Outcome::aborted;
};
BOOST_DESCRIBE_STRUCT(Forced, (), (tx, outcome))

struct Row {
  std::string key;
  std::string value;

  friend bool operator==(const Row&, const Row&) = default;
};
BOOST_DESCRIBE_STRUCT(Row, (), (key, value))

}  // namespace assent
