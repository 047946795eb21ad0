#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <assent/dialogs.h>
#include <assent/wal/clock.h>
#include <assent/wal/disk.h>

/// Where conversations are in the log. docs/storage.md has the table.
namespace assent::conversation::keys {

using Time = wal::Clock::Time;

inline constexpr std::string_view clock = "qc";
inline constexpr std::string_view serials = "qe";
inline constexpr std::string_view queues = "qn";
inline constexpr std::string_view alarms = "qt";
inline constexpr std::string_view trash = "qx";
inline constexpr std::size_t number_bytes = 8;

template <class Number>
std::string number(Number value) {
  return wal::ordered(static_cast<std::uint64_t>(value));
}

inline std::int64_t last_number(std::string_view key) {
  return static_cast<std::int64_t>(wal::read_ordered(key.substr(key.size() - number_bytes)));
}

/// Sorts after every key that starts with `prefix`, and goes on with a length, a name or a number.
inline std::string after(std::string_view prefix) {
  return std::string{prefix} + "\xff\xff";
}

inline std::string in_queue(char table, std::string_view queue) {
  return std::string{'q', table}.append(queue).append(1, '/');
}

/// With its length first, so that no group's is the start of another's.
inline std::string with_group(std::string prefix, std::string_view group) {
  return std::move(prefix.append(1, static_cast<char>(group.size())).append(group));
}

inline std::string dialog(DialogId either_end) {
  return "qd" + number(static_cast<std::int64_t>(either_end) / 2);
}
inline std::string message(DialogId end, std::int64_t slot) {
  return "qm" + number(end) + number(slot);
}
/// Its kind and its subject follow.
inline std::string alarm(Time time) {
  return std::string{alarms} + number(time.count());
}
inline std::string members(std::string_view queue, std::string_view group) {
  return with_group(in_queue('g', queue), group);
}
inline std::string state(std::string_view queue, std::string_view group) {
  return with_group(in_queue('s', queue), group);
}
inline std::string failures(std::string_view queue) {
  return in_queue('f', queue);
}
inline std::string ready(std::string_view queue, int priority) {
  return in_queue('r', queue) + static_cast<char>(priority);
}
inline std::string half_ended(std::string_view queue) {
  return in_queue('h', queue);
}
inline std::string arrivals(std::string_view queue) {
  return in_queue('a', queue);
}

}  // namespace assent::conversation::keys
