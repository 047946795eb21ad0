#include <cstdio>
#include <map>

#include <CLI/CLI.hpp>

#include <assent/logging.h>
#include <assent/text.h>

#include "commands.h"
#include "database_flags.h"

namespace assent::cli {
namespace {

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

void add_token_file(CLI::App& app, std::filesystem::path& file) {
  app.add_option("--token-file", file,
                 "The shared secret [$ASSENT_TOKEN_FILE, or ~/.config/assent/token]")
      ->type_name("FILE")
      ->default_str("");
}

void add_coordinator(CLI::App& app, std::string& addresses) {
  app.add_option("--coordinator", addresses, "HOST:PORT, or several with commas between")
      ->type_name("ADDRESSES");
}

void add_server_flags(CLI::App& app, std::string& listen, std::size_t& max_open,
                      std::filesystem::path& token_file) {
  app.add_option("--listen", listen, "Where to accept connections; port 0 picks one")
      ->type_name("HOST:PORT");
  app.add_option("--max-open", max_open, "The most transactions that may be open")
      ->type_name("N")
      ->check(CLI::Range(std::size_t{1}, limits::open_transactions));
  add_token_file(app, token_file);

  using logging::Level;
  static const std::map<std::string, Level> levels{{"debug", Level::debug},
                                                   {"info", Level::info},
                                                   {"warning", Level::warning},
                                                   {"error", Level::error}};
  app.add_option_function<std::string>(
         "--log-level", [](const auto& name) { logging::set_level(levels.at(name)); })
      ->transform(CLI::IsMember(levels, CLI::ignore_case))
      ->type_name("LEVEL")
      ->default_str("info");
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

void add_tool_flags(CLI::App& app, ToolOptions& options) {
  add_coordinator(app, options.coordinator);
  add_token_file(app, options.client.token_file);
  app.add_flag("--json", options.json, "Print each answer as one line of JSON");
}

CLI::App& add_serve(CLI::App& parent, ServeOptions& options) {
  CLI::App& app = *parent.add_subcommand("serve", "Run a coordinator, with a store named main");
  ServerOptions& server = options.server;
  app.add_option("--data", options.data, "The data directory")->type_name("DIR");
  app.add_option("--http", options.http, "Where to serve /healthz")->type_name("HOST:PORT");
  app.add_option("--store", server.stores, "Host another store on the coordinator's log")
      ->type_name("NAME")
      ->default_str("");
  add_databases(app, server.databases);
  app.add_option("--replace", server.replaced,
                 "Let a database take the name of one that is gone for good")
      ->type_name("NAME")
      ->default_str("");
  add_duration(app, "--vote-timeout", server.vote_timeout, "How long a participant has to vote");
  add_duration(app, "--outcome-retention", server.outcome_retention,
               "How long outcomes can be asked for");
  add_server_flags(app, server.listen, server.max_open, server.token_file);
  return app;
}

CLI::App& add_store(CLI::App& parent, StoreServerOptions& options) {
  CLI::App& app = *parent.add_subcommand("store", "Run a key-value store");
  app.add_option("--name", options.name, "What transactions call it")
      ->type_name("NAME")
      ->required();
  app.add_option("--data", options.data, "The data directory [assent-store-NAME]")
      ->type_name("DIR")
      ->default_str("");
  app.add_option("--advertise", options.advertise, "Where clients should dial, if not --listen")
      ->type_name("HOST:PORT");
  app.add_flag("--replace", options.replaces,
               "Take the name of a store whose data is gone for good");
  add_coordinator(app, options.coordinator);
  add_server_flags(app, options.listen, options.max_open, options.token_file);
  return app;
}

int run(int argc, char** argv) {
  CLI::App app{"Assent commits one transaction across services, all or nothing, through crashes.",
               "assent"};
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "assent " ASSENT_VERSION);

  ServeOptions serve_options;
  StoreServerOptions store_options;
  ToolOptions tool_options;
  std::filesystem::path script;
  std::vector<sql::Source> databases;
  std::string tx_id;
  const CLI::App& demo_app =
      *app.add_subcommand("demo", "Run transfers across two stores, kill everything, and audit");
  const CLI::App& serve_app = add_serve(app, serve_options);
  const CLI::App& store_app = add_store(app, store_options);
  CLI::App& shell_app =
      *app.add_subcommand("shell", "Run commands from a file, or from standard input");
  shell_app.add_option("file", script, "Stops at its first failure; - is standard input")
      ->type_name("FILE")
      ->default_str("");
  add_tool_flags(shell_app, tool_options);
  add_databases(shell_app, databases);
  CLI::App& tx_app = *app.add_subcommand("tx", "Look at transactions")->require_subcommand(1);
  CLI::App& list_app = *tx_app.add_subcommand("list", "List unfinished transactions");
  add_tool_flags(list_app, tool_options);
  CLI::App& forget_app = *tx_app.add_subcommand("forget", "Drop the record of a heuristic outcome");
  forget_app.add_option("id", tx_id)->type_name("ID")->required();
  add_tool_flags(forget_app, tool_options);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* command, const CLI::Error& error) {
    return without_urls(CLI::FailureMessage::simple(command, error));
  });
  CLI11_PARSE(app, argc, argv);
  hide_urls({argv, static_cast<std::size_t>(argc)});

  if (serve_app) return serve(serve_options);
  if (store_app) return store(store_options);

  // The tools report failures themselves, as answers.
  logging::set_level(logging::Level::error);
  if (demo_app) return demo();
  if (shell_app) return shell(tool_options, script, databases);
  if (list_app) return list_transactions(tool_options);
  if (forget_app) return forget_transaction(tool_options, tx_id);
  std::fputs(app.help().c_str(), stderr);
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace assent::cli

int main(int argc, char** argv) {
  try {
    return assent::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "assent: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
