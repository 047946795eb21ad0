#include <algorithm>

#include <assent/text.h>
#include <assent/trace.h>

namespace assent {

std::optional<Trace> Trace::parse(std::string_view traceparent) {
  constexpr std::string_view pattern = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const auto fits = [](char given, char wanted) {
    return wanted == '-' ? given == '-' : std::string_view{"0123456789abcdef"}.find(given) < 16;
  };
  const auto is_zero = [](std::string_view id) { return id.find_first_not_of('0') > id.size(); };

  const std::string_view text = text::trimmed(traceparent);
  const std::string_view known = text.substr(0, pattern.size());
  // A later version may add fields.
  const bool ends_well = text == known || (!text.starts_with("00") && text[known.size()] == '-');
  if (!std::ranges::equal(known, pattern, fits) || !ends_well || known.starts_with("ff") ||
      is_zero(known.substr(3, 32)) || is_zero(known.substr(36, 16)))
    return std::nullopt;

  Trace trace;
  std::ranges::copy(known, trace.text_.begin());
  trace.text_[0] = trace.text_[1] = '0';
  return trace;
}

}  // namespace assent
