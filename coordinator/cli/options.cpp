#include "options.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <assent/text.h>

namespace assent::cli {

Options::Options(std::string_view command, std::span<const std::string> arguments,
                 std::initializer_list<std::string_view> names) {
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (!argument->starts_with("--")) {
      words_.push_back(*argument);
      continue;
    }
    const std::size_t equals = argument->find('=');
    const std::string name = absl::AsciiStrToLower(argument->substr(0, equals));
    if (!std::ranges::contains(names, name))
      refuse("{} takes {}; not {}", command, fmt::join(names, ", "),
             assent::text::quoted(*argument));
    if (equals == std::string::npos && argument + 1 == arguments.end())
      refuse("{} needs a value", name);
    if (!values_
             .try_emplace(name,
                          equals == std::string::npos ? *++argument : argument->substr(equals + 1))
             .second)
      refuse("{} is given twice", name);
  }
}

std::optional<std::string> Options::text(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<Duration> Options::duration(const std::string& name) const {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  const Result<Duration> parsed = assent::text::parse_duration(*given);
  if (!parsed) refuse("{}: {}", name, parsed.failure().message);
  return *parsed;
}

Options Options::after(std::size_t count, std::string_view command,
                       std::span<const std::string> arguments,
                       std::initializer_list<std::string_view> names) {
  Options given{command, arguments.subspan(count), names};
  if (!given.words().empty())
    refuse("{} takes only options after {}, and not {}; quote what has a space", command,
           assent::text::quoted(arguments[count - 1]), assent::text::quoted(given.words().front()));
  return given;
}

}  // namespace assent::cli
