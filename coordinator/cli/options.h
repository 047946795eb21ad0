#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <assent/console/json.h>
#include <assent/errors.h>
#include <assent/text.h>

/// Reading a shell command's arguments. What is wrong throws `Error`.
namespace assent::cli {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  raise(fail(ErrorKind::invalid, format, std::forward<Args>(args)...));
}

using console::parse_enum;

template <class Integer>
Integer parse_number(std::string_view what, const std::string& word) {
  const auto parsed = text::parse_integer<Integer>(word);
  if (!parsed) refuse("{} needs a whole number, not {}", what, text::quoted(word));
  return *parsed;
}

/// Each is `--name VALUE` or `--name=VALUE`, with the name in any case.
class Options {
 public:
  Options(std::string_view command, std::span<const std::string> arguments,
          std::initializer_list<std::string_view> names);

  /// For a command whose first `count` arguments may look like options, and whose others all are.
  static Options after(std::size_t count, std::string_view command,
                       std::span<const std::string> arguments,
                       std::initializer_list<std::string_view> names);

  /// The arguments that are not options.
  const std::vector<std::string>& words() const { return words_; }

  std::optional<std::string> text(const std::string& name) const;
  std::optional<Duration> duration(const std::string& name) const;

  template <class Integer = int>
  std::optional<Integer> number(const std::string& name) const {
    const std::optional<std::string> given = text(name);
    return given ? std::optional{parse_number<Integer>(name, *given)} : std::nullopt;
  }

 private:
  std::vector<std::string> words_;
  std::map<std::string, std::string> values_;
};

}  // namespace assent::cli
