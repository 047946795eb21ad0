#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <boost/intrusive/list.hpp>

#include <assent/lock_manager.h>

namespace assent::locking {

using Owner = LockManager::Owner;
struct Key;

inline bool conflict(LockMode a, LockMode b) {
  return a == LockMode::exclusive || b == LockMode::exclusive ||
         (a == LockMode::update && b == LockMode::update);
}

struct Range {
  std::string start;
  /// Empty for no end.
  std::string stop;

  bool reaches(std::string_view key) const { return stop.empty() || key < stop; }
  bool outlasts(const Range& other) const { return !other.stop.empty() && reaches(other.stop); }
  bool includes(const Range& other) const { return start <= other.start && !other.outlasts(*this); }

  void widen_to(const Range& other) {
    if (other.start < start) start = other.start;
    if (other.outlasts(*this)) stop = other.stop;
  }
};

/// A lock that is held or awaited. An upgrade is a second claim beside the first.
struct Claim
    : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  enum class Standing : std::uint8_t {
    /// Waits for holders, and for those who came first.
    in_line,
    /// Waits for holders only.
    ahead_of_line,
    granted,
  };

  Owner* owner = nullptr;
  LockMode mode = LockMode::shared;
  Hold hold = Hold::to_the_end;
  Standing standing = Standing::in_line;
  Ticket ticket{};
  /// One of these two is set.
  Key* key = nullptr;
  std::unique_ptr<Range> range;

  bool is_granted() const { return standing == Standing::granted; }
  Lock describe() const;
};

/// Exists while someone holds or awaits the key.
struct Key {
  std::string name;
  std::size_t hash = 0;
  /// The shared ones come last, so that a conflict is found without walking through them.
  boost::intrusive::list<Claim> holders;
  /// Those that are ahead of the line come first.
  boost::intrusive::list<Claim, boost::intrusive::constant_time_size<false>> queue;
};

inline Lock Claim::describe() const {
  if (range) return {range->start, mode, range->stop};
  return {key->name, mode, std::nullopt};
}

}  // namespace assent::locking
