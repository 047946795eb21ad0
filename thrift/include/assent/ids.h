#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include <boost/describe/class.hpp>
#include <fmt/core.h>

namespace assent {

/// The random identity that a log is given when it is created.
enum class LogId : std::int64_t {};

/// The sixteen digits with which its transactions' ids start.
std::string to_string(LogId log);

/// One run of a coordinator. Raised durably at each start.
enum class Epoch : std::int32_t {};

/// One connection to one run of a server.
enum class SessionId : std::int64_t {};

/// One stretch of a transaction's work at one resource. If the resource loses the work, it never
/// gives the same number out again, which is how the loss is noticed.
enum class BranchId : std::int64_t { none = 0 };

/// Names a transaction for ever. No part of it comes from a clock.
struct TxId {
  LogId log{};
  Epoch epoch{};
  SessionId session{};
  std::int64_t sequence = 0;

  friend auto operator<=>(const TxId&, const TxId&) = default;

  /// Reads what `to_string` wrote.
  static std::optional<TxId> parse(std::string_view text);
};
BOOST_DESCRIBE_STRUCT(TxId, (), (log, epoch, session, sequence))

/// Such as "7f3a09c1d2e4b586-2-5-118": safe in a file name, and at most 70 bytes.
std::string to_string(const TxId& id);
std::ostream& operator<<(std::ostream& out, const TxId& id);

inline std::size_t hash_value(const TxId& id) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  const auto origin =
      static_cast<std::uint64_t>(id.epoch) * odd + static_cast<std::uint64_t>(id.session);
  return origin * odd + static_cast<std::uint64_t>(id.sequence);
}

}  // namespace assent

template <>
struct std::hash<assent::TxId> {
  std::size_t operator()(const assent::TxId& id) const { return hash_value(id); }
};

template <>
struct fmt::formatter<assent::TxId> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const assent::TxId& id, format_context& context) {
    return fmt::format_to(context.out(), "{}", to_string(id));
  }
};
