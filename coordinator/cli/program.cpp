#include "program.h"

#include <assent/logging.h>
#include <assent/status.h>
#include <assent/text.h>

#include "config.h"
#include "database_flags.h"

namespace assent::cli {

Program::Program()
    : app_{"Assent commits one transaction across services, all or nothing, through crashes.",
           "assent"} {
  app_.option_defaults()->always_capture_default();
  app_.set_version_flag("--version", fmt::format("assent {}", version()));
  app_.add_option("--config", early_config_)->group("");
  app_.require_subcommand(0, 1);
  app_.failure_message([](const CLI::App* command, const CLI::Error& error) {
    return without_urls(CLI::FailureMessage::simple(command, error));
  });
}

CLI::App& Program::group(const char* name, const char* help) {
  return *app_.add_subcommand(name, help)->require_subcommand(1);
}

CLI::App& Program::command(CLI::App& parent, const char* name, const char* help,
                           std::function<int()> action) {
  CLI::App& app = *parent.add_subcommand(name, help);
  app.add_option("--config", config_,
                 "Flags in TOML. Each --some-flag may also be given as $ASSENT_SOME_FLAG")
      ->type_name("FILE");
  actions_.emplace_back(&app, std::move(action));
  return app;
}

CLI::App& Program::tool(CLI::App& parent, const char* name, const char* help,
                        std::function<int(const ToolOptions&)> action) {
  CLI::App& app = command(parent, name, help, [this, action = std::move(action)] {
    logging::set_level(logging::Level::error);  // A tool reports failures itself.
    return action(tool_options_);
  });
  add_coordinator(app, tool_options_.coordinator, tool_options_.client.token_file,
                  tool_options_.client.tls_ca);
  app.add_flag("--json", tool_options_.json, "Print each answer as one line of JSON");
  return app;
}

int Program::run(std::span<char*> arguments) {
  // The parser would read a user's command for its own syntax, such as [a,b] for a list.
  const bool runs_a_command = arguments.size() > 2 && std::string_view{arguments[1]} == "lease" &&
                              std::string_view{arguments[2]} == "run";
  const auto dashes =
      runs_a_command ? std::ranges::find(arguments, std::string_view{"--"}) : arguments.end();
  if (dashes != arguments.end()) users_command_.assign(dashes + 1, arguments.end());
  CLI11_PARSE(app_, static_cast<int>(dashes - arguments.begin()), arguments.data());
  hide_urls(arguments);

  for (const auto& [command, action] : actions_) {
    if (!*command) continue;
    fill_from_environment(*command);
    if (!early_config_.empty()) config_ = early_config_;
    if (!config_.empty()) fill_from_file(*command, config_);
    return action();
  }
  std::fputs(app_.help().c_str(), stderr);
  return EXIT_FAILURE;
}

void add_duration(CLI::App& app, const std::string& flag, Duration& value,
                  const std::string& help) {
  const auto parse = [&value, flag](const std::string& given) {
    const Result<Duration> parsed = text::parse_duration(given);
    if (!parsed) throw CLI::ValidationError{flag, parsed.failure().message};
    value = *parsed;
  };
  app.add_option_function<std::string>(flag, parse, help)
      ->type_name("DURATION")
      ->default_str(text::duration(value));
}

CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& value,
                      const std::string& help) {
  // No shell has expanded what comes from a file, or after "=".
  const auto set = [&value](const std::string& given) {
    const char* const home = std::getenv("HOME");
    value = given.starts_with("~/") && home != nullptr ? home + given.substr(1) : given;
  };
  return app.add_option_function<std::string>(flag, set, help)
      ->type_name("FILE")
      ->default_str(value.string());
}

CLI::Option* add_address(CLI::App& app, const std::string& flag, std::string& value,
                         const std::string& help) {
  return app.add_option(flag, value, help)
      ->type_name("HOST:PORT")
      ->check(passing(io::parse_address));
}

void add_coordinator(CLI::App& app, std::string& addresses, std::filesystem::path& token_file,
                     std::filesystem::path& tls_ca) {
  app.add_option("--coordinator", addresses, "HOST:PORT, or several with commas between")
      ->type_name("ADDRESSES")
      ->join(',')
      ->check(passing(io::parse_addresses));
  add_path(app, "--token-file", token_file, "The token to show [~/.config/assent/token]");
  add_path(app, "--tls-ca", tls_ca, "Use TLS, and trust this authority");
}

void add_databases(CLI::App& app, std::vector<sql::Source>& databases) {
  for (const DatabaseFlag& flag : database_flags) {
    const auto add = [&databases, &flag](const std::vector<std::string>& values) {
      for (const std::string& value : values) flag.add(value, databases);
    };
    app.add_option_function<std::vector<std::string>>(flag.name, add, flag.help)
        ->type_name("NAME=URL")
        ->allow_extra_args(false);
  }
}

}  // namespace assent::cli
