#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include <assent/limits.h>
#include <assent/text.h>

namespace assent::text {

bool is_utf8(std::string_view bytes) {
  return boost::locale::conv::utf_to_utf<char>(bytes.begin(), bytes.end()) == bytes;
}

std::string escaped(std::string_view bytes) {
  const absl::string_view view{bytes.data(), bytes.size()};
  return absl::StrReplaceAll(
      is_utf8(bytes) ? absl::Utf8SafeCHexEscape(view) : absl::CHexEscape(view), {{R"(\')", "'"}});
}

std::string quoted(std::string_view bytes) {
  constexpr std::size_t longest = 100;
  return fmt::format("\"{}\"{}", escaped(bytes.substr(0, longest)),
                     bytes.size() > longest ? "..." : "");
}

std::string printable(std::string_view bytes) {
  bytes = bytes.substr(0, limits::reason_bytes);
  if (std::ranges::all_of(bytes, absl::ascii_isprint)) return std::string{bytes};
  return absl::StrReplaceAll(escaped(bytes), {{R"(\\)", R"(\)"}, {R"(\")", R"(")"}});
}

std::string duration(Duration duration) {
  return absl::FormatDuration(
      absl::FromChrono(std::chrono::round<std::chrono::milliseconds>(duration)));
}

std::string time_of_day(std::chrono::microseconds since_1970) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMicros(since_1970.count()),
                          absl::UTCTimeZone());
}

Result<Duration> parse_duration(std::string_view text) {
  absl::Duration parsed;
  if (!absl::ParseDuration(absl::AsciiStrToLower(std::string{text}), &parsed) ||
      parsed < absl::ZeroDuration() || parsed > absl::Hours(24 * 365 * 100)) {
    return fail(ErrorKind::invalid, "{} is not a duration; write it like 250ms, 5s or 2m",
                quoted(text));
  }
  return absl::ToChronoNanoseconds(parsed);
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string_view trimmed(std::string_view text) {
  text = without_byte_order_mark(text);
  const auto stripped = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {stripped.data(), stripped.size()};
}

}  // namespace assent::text
