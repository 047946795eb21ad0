#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "record.h"

/// Where an instance is. It is all that is needed to go on, so nothing is ever replayed.
namespace assent::orchestration {

struct Frame;

/// A transactional scope that has completed, and has not been compensated.
struct Completion {
  std::string scope;
  std::int64_t serial = 0;
  /// As it was then.
  std::string state;
  std::vector<Completion> inner;
  /// The scope that it was inside, if that never completed.
  std::string within;
  /// How far its compensation has come.
  std::vector<Frame> undoing;
};

/// A retry policy's count, and its verdict.
struct Failures {
  std::int32_t retries = 0;
  std::int32_t deadlocks = 0;
  std::optional<Time> deadlocked_since;
  Time next_run{};
};
BOOST_DESCRIBE_STRUCT(Failures, (), (retries, deadlocks, deadlocked_since, next_run))

/// A shape that has begun and not finished.
struct Frame {
  std::string shape;
  std::int32_t kind = 0;
  /// The one shape that its present block is at; or one for each branch; or for an atomic scope,
  /// the receives that it has waited for.
  std::vector<Frame> children;
  /// Which block that is, or how far the shape has come. It starts at zero. For a receive that an
  /// atomic scope waits for, it is how many messages of that source the scope takes before it.
  std::int32_t phase = 0;
  /// Of its delay or timeout.
  std::optional<Time> deadline;
  /// Of the event that it waits for.
  std::optional<std::string> key;
  std::vector<Completion> completed;
  std::optional<Failures> failures;
};
BOOST_DESCRIBE_STRUCT(Completion, (), (scope, serial, state, inner, within, undoing))
BOOST_DESCRIBE_STRUCT(Frame, (), (shape, kind, children, phase, deadline, key, completed, failures))

struct Progress {
  /// The outermost frame, once there is one.
  std::vector<Frame> top;
  /// That of the definition which last ran it.
  std::vector<std::int32_t> layout;
  std::optional<Time> suspended_at;
  /// Numbers its completions and dialogs, in order.
  std::int64_t last_serial = 0;
};
BOOST_DESCRIBE_STRUCT(Progress, (), (top, layout, suspended_at, last_serial))

}  // namespace assent::orchestration
