#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace assent {

/// A W3C trace context: the value of a `traceparent` header.
class Trace {
 public:
  /// Nothing if the header is malformed, since the standard says to go on without it.
  static std::optional<Trace> parse(std::string_view traceparent);

  std::string traceparent() const { return {text_.begin(), text_.end()}; }
  std::string trace_id() const { return traceparent().substr(3, 32); }

  friend bool operator==(const Trace&, const Trace&) = default;

 private:
  Trace() = default;

  std::array<char, 55> text_{};
};

/// To and from the wire.
inline std::optional<std::string> traceparent_of(const std::optional<Trace>& trace) {
  return trace ? std::optional{trace->traceparent()} : std::nullopt;
}

inline std::optional<Trace> trace_in(const std::optional<std::string>& traceparent) {
  return traceparent ? Trace::parse(*traceparent) : std::nullopt;
}

}  // namespace assent
