#include "config.h"

#include <cstring>
#include <fstream>
#include <map>
#include <toml++/toml.h>

#include <absl/strings/str_split.h>

#include <assent/limits.h>

#include "database_flags.h"
#include "options.h"

namespace assent::cli {
namespace {

struct Setting {
  /// Such as "assent.toml, line 3".
  std::string origin;
  std::vector<std::string> values;
};

void fill(CLI::App& command, const std::string& flag, const Setting& setting) {
  CLI::Option* const option = command.get_option_no_throw("--" + flag);
  if (option == nullptr || option->count() > 0 || setting.values.empty()) return;
  try {
    for (const std::string& value : setting.values) option->add_result(value);
    option->run_callback();
  } catch (const std::runtime_error& error) {
    refuse("{}: {}", setting.origin, text::printable(without_urls(error.what())));
  }
}

bool has_flag(const CLI::App& app, const std::string& flag) {
  return (flag != "help" && flag != "version" && flag != "config" &&
          app.get_option_no_throw("--" + flag) != nullptr) ||
         std::ranges::any_of(app.get_subcommands({}),
                             [&](const CLI::App* inner) { return has_flag(*inner, flag); });
}

const CLI::App* subcommand_named(const CLI::App& app, const std::string& name) {
  const auto found =
      app.get_subcommands([&](const CLI::App* inner) { return inner->get_name() == name; });
  return found.empty() ? nullptr : found.front();
}

class ConfigFile {
 public:
  ConfigFile(const CLI::App& root, const std::filesystem::path& file)
      : name_{text::quoted(file.string())} {
    std::ifstream in{file, std::ios::binary};
    std::string content(limits::mib, '\0');
    in.read(content.data(), std::ssize(content));
    if (!in.eof() || in.bad())
      refuse("cannot read {}: {} (--config)", name_,
             in ? "it is over 1 MiB" : std::strerror(errno));
    content.resize(static_cast<std::size_t>(in.gcount()));
    try {
      read(root, toml::parse(content));
    } catch (const toml::parse_error& error) {
      refuse("{}: {}", origin_of(error.source()),
             text::printable(without_urls(std::string{error.description()})));
    }
  }

  const std::map<std::string, Setting>& settings_of(const CLI::App& app) { return settings_[&app]; }

 private:
  void read(const CLI::App& app, const toml::table& table) {
    for (const auto& [key, node] : table) {
      const std::string name =
          absl::StrReplaceAll(absl::AsciiStrToLower(std::string{key.str()}), {{"_", "-"}});
      const std::string origin = origin_of(key.source());
      if (const CLI::App* const inner = subcommand_named(app, name);
          inner != nullptr && node.is_table()) {
        read(*inner, *node.as_table());
      } else if (!has_flag(app, name)) {
        refuse("{}: {} is not a flag or a command of {}; see its --help", origin,
               text::quoted(key.str()), app.get_name());
      } else if (!settings_[&app].try_emplace(name, Setting{origin, values_of(node)}).second) {
        refuse("{}: {} is given twice", origin, name);
      }
    }
  }

  /// A table is NAME=VALUE for each of its keys.
  std::vector<std::string> values_of(const toml::node& node) const {
    std::vector<std::string> values;
    if (const toml::array* const list = node.as_array()) {
      for (const toml::node& each : *list) values.push_back(text_of(each));
    } else if (const toml::table* const named = node.as_table()) {
      for (const auto& [name, each] : *named)
        values.push_back(fmt::format("{}={}", name.str(), text_of(each)));
    } else {
      values.push_back(text_of(node));
    }
    return values;
  }

  std::string text_of(const toml::node& node) const {
    if (const auto* const words = node.as_string()) return words->get();
    if (const auto* const number = node.as_integer()) return std::to_string(number->get());
    if (const auto* const truth = node.as_boolean()) return truth->get() ? "true" : "false";
    refuse("{}: write a string, a whole number, true or false", origin_of(node.source()));
  }

  std::string origin_of(const toml::source_region& place) const {
    return fmt::format("{}, line {}", name_, place.begin.line);
  }

  std::string name_;
  std::map<const CLI::App*, std::map<std::string, Setting>> settings_;
};

}  // namespace

void fill_from_environment(CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_lnames().empty() || option == command.get_help_ptr()) continue;
    const std::string& flag = option->get_lnames().front();
    const std::string variable =
        "ASSENT_" + absl::StrReplaceAll(absl::AsciiStrToUpper(flag), {{"-", "_"}});
    if (const char* const given = std::getenv(variable.c_str()))
      fill(
          command, flag,
          {'$' + variable, absl::StrSplit(given, absl::ByAnyChar("\r\n"), absl::SkipWhitespace{})});
  }
}

void fill_from_file(CLI::App& command, const std::filesystem::path& file) {
  std::vector<const CLI::App*> nearest_first;
  for (CLI::App* app = &command; app != nullptr; app = app->get_parent())
    nearest_first.push_back(app);
  ConfigFile config{*nearest_first.back(), file};
  for (const CLI::App* app : nearest_first) {
    for (const auto& [flag, setting] : config.settings_of(*app)) fill(command, flag, setting);
  }
}

}  // namespace assent::cli
