#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include <assent/result.h>
#include <assent/types.h>

/// Reading and writing the small values that appear in messages, flags and scripts.
namespace assent::text {

bool is_utf8(std::string_view bytes);

/// With C's escapes for whatever could not stand between double quotes.
std::string escaped(std::string_view bytes);

/// In double quotes, escaped and cut short, so that a user's bytes are safe in a message or a log.
std::string quoted(std::string_view bytes);

/// Without quotes, but with control characters escaped: for a reason that a peer supplied.
std::string printable(std::string_view bytes);

/// Such as "250ms", "10s" or "1.5s".
std::string duration(Duration duration);

/// Such as "2030-01-31T09:30:00Z".
std::string time_of_day(std::chrono::microseconds since_1970);

/// Reads a number with a unit, such as "250ms", "5s" or "1h30m".
Result<Duration> parse_duration(std::string_view text);

/// Reads a whole string of digits, with a minus sign if the type has one.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
  Integer value{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || stop != text.end()) return std::nullopt;
  return value;
}

/// Some editors put one at the start of a file.
std::string_view without_byte_order_mark(std::string_view text);

/// Without that mark, or surrounding white space.
std::string_view trimmed(std::string_view text);

}  // namespace assent::text
