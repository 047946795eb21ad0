#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <assent/client.h>
#include <assent/console/json.h>
#include <assent/sql/source.h>

namespace assent::cli {

/// What every tool needs to reach a coordinator and print its answers.
struct ToolOptions {
  std::string coordinator{default_coordinator};
  ClientOptions client;
  bool json = false;

  Client connect() const { return Client{coordinator, client}; }
};

/// The tree of subcommands. An action returns the exit code, or throws.
class Program {
 public:
  Program();

  CLI::App& root() { return app_; }
  CLI::App& group(const char* name, const char* help);
  CLI::App& command(CLI::App& parent, const char* name, const char* help,
                    std::function<int()> action);

  /// A command that is a client of a server.
  CLI::App& tool(CLI::App& parent, const char* name, const char* help,
                 std::function<int(const ToolOptions&)> action);

  /// Somewhere for flags to go, which lasts as long as the program.
  template <class Flags>
  Flags& make() {
    return *static_cast<Flags*>(flags_.emplace_back(std::make_shared<Flags>()).get());
  }

  /// For `lease run`: what follows "--".
  const std::vector<std::string>& users_command() const { return users_command_; }

  int run(std::span<char*> arguments);

 private:
  CLI::App app_;
  /// As given after the command, and before it.
  std::string config_;
  std::string early_config_;
  ToolOptions tool_options_;
  std::vector<std::string> users_command_;
  std::vector<std::shared_ptr<void>> flags_;
  std::vector<std::pair<CLI::App*, std::function<int()>>> actions_;
};

// Kinds of flag that several commands have

void add_duration(CLI::App& app, const std::string& flag, Duration& value, const std::string& help);
CLI::Option* add_path(CLI::App& app, const std::string& flag, std::filesystem::path& value,
                      const std::string& help);
CLI::Option* add_address(CLI::App& app, const std::string& flag, std::string& value,
                         const std::string& help);
void add_coordinator(CLI::App& app, std::string& addresses, std::filesystem::path& token_file,
                     std::filesystem::path& tls_ca);
/// Refuses what `check` does, so that the message can say where the value came from.
template <class Check>
CLI::Validator passing(Check check) {
  return {[check](const std::string& value) {
            const auto result = check(value);
            return result ? "" : result.failure().message;
          },
          ""};
}

void add_databases(CLI::App& app, std::vector<sql::Source>& databases);

/// `choices` is for people, such as "red or green".
template <class Enum>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, std::optional<Enum>& value,
                        const std::string& choices) {
  const auto parse = [&value, flag, choices](const std::string& word) {
    value = console::parse_enum<Enum>(word);
    if (!value) throw CLI::ValidationError{flag, "use " + choices};
  };
  return app.add_option_function<std::string>(flag, parse, choices);
}

// Each is in the file of its commands.

void add_demo(Program& program);
void add_servers(Program& program);
void add_shell(Program& program);
void add_status(Program& program);
void add_tx(Program& program);
void add_lease(Program& program);
void add_queue(Program& program);
void add_instance(Program& program);
void add_credential(Program& program);
void add_certs(Program& program);
void add_backup(Program& program);

}  // namespace assent::cli
