#include <cstdio>
#include <functional>
#include <map>

#include <CLI/CLI.hpp>

#include <assent/logging.h>
#include <assent/text.h>

#include "commands.h"
#include "database_flags.h"
#include "options.h"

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

/// A subcommand, and what it does. That returns the exit code.
using Actions = std::vector<std::pair<const CLI::App*, std::function<int()>>>;

/// The tools report failures themselves, as answers.
void add_tool(Actions& actions, CLI::App& app, ToolOptions& options,
              const std::function<int()>& action) {
  add_coordinator(app, options.coordinator);
  add_token_file(app, options.client.token_file);
  if (app.get_name() != "run")
    app.add_flag("--json", options.json, "Print each answer as one line of JSON");
  actions.emplace_back(&app, [action] {
    logging::set_level(logging::Level::error);
    return action();
  });
}

void add_tx(CLI::App& parent, Actions& actions, ToolOptions& options, std::string& id) {
  CLI::App& app = *parent.add_subcommand("tx", "Look at transactions")->require_subcommand(1);
  add_tool(actions, *app.add_subcommand("list", "List unfinished transactions"), options,
           [&] { return list_transactions(options); });
  CLI::App& forget = *app.add_subcommand("forget", "Drop the record of a heuristic outcome");
  forget.add_option("id", id)->type_name("ID")->required();
  add_tool(actions, forget, options, [&] { return forget_transaction(options, id); });
}

void add_lease(CLI::App& parent, Actions& actions, ToolOptions& options, LeaseFlags& flags) {
  CLI::App& app = *parent.add_subcommand("lease", "Use lease locks")->require_subcommand(1);
  add_tool(actions, *app.add_subcommand("list", "List holders and waiters"), options,
           [&] { return list_leases(options); });

  CLI::App& run =
      *app.add_subcommand("run", "Run a command while holding a lease, which is renewed");
  run.add_option("key", flags.key)->type_name("KEY")->required();
  run.footer("Put the command last, after --");
  add_duration(run, "--max-duration", flags.options.max_duration,
               "How long the lease outlives this process");
  run.add_option("--attempts", flags.options.attempts, "1 is to try once")->type_name("N");
  add_duration(run, "--delay", flags.options.delay, "Between attempts");
  run.add_option("--owner", flags.owner, "Who holds it [a new name]")->type_name("NAME");
  add_tool(actions, run, options, [&] { return run_under_lease(options, flags); });

  CLI::App& force = *app.add_subcommand("break", "End someone else's lease; the server logs that");
  force.add_option("key", flags.key)->type_name("KEY")->required();
  force.add_option("--reason", flags.reason, "For the log");
  add_tool(actions, force, options, [&] { return break_lease(options, flags); });
}

void add_queue(CLI::App& parent, Actions& actions, ToolOptions& options, QueueFlags& flags) {
  CLI::App& app = *parent.add_subcommand("queue", "Look after queues")->require_subcommand(1);
  add_tool(actions, *app.add_subcommand("list", "List queues, with their depths"), options,
           [&] { return list_queues(options); });
  const auto add = [&](const char* name, const char* help, const std::function<int()>& action) {
    CLI::App* const command = app.add_subcommand(name, help);
    command->add_option("queue", flags.queue)->type_name("QUEUE")->required();
    add_tool(actions, *command, options, action);
    return command;
  };
  add("create", "Make a queue", [&] { return create_queue(options, flags); });
  add("parked", "List the groups that are parked, and why",
      [&] { return list_parked(options, flags); });
  CLI::App* const retry = add("retry", "Put a parked group back to work",
                              [&] { return unpark(options, flags, Discard::nothing); });
  CLI::App* const discard = add("discard", "The same, without the message that failed", [&] {
    return unpark(options, flags, flags.all ? Discard::all_messages : Discard::first_message);
  });
  for (CLI::App* command : {retry, discard})
    command->add_option("group", flags.group)->type_name("GROUP")->required();
  discard->add_flag("--all", flags.all, "Without any of its messages");
  add_duration(*add("expire", "Clean up half-ended dialogs that have no data left",
                    [&] { return expire_half_ended(options, flags); }),
               "--older-than", flags.older_than, "How long they must have been so");
}

void add_instance_filters(CLI::App& app, InstanceFlags& flags) {
  const auto set_status = [&flags](const std::string& word) {
    flags.status = parse_enum<InstanceStatus>(word);
    if (!flags.status)
      throw CLI::ValidationError{"--status", "use running, suspended, finished or terminated"};
  };
  app.add_option_function<std::string>("--status", set_status,
                                       "Only running, suspended, finished or terminated ones")
      ->type_name("STATUS");
  app.add_option("--at", flags.at, "Only those that are in this shape")->type_name("SHAPE");
  app.add_option("--prefix", flags.prefix, "Only those whose ids start so");
}

void add_instance(CLI::App& parent, Actions& actions, ToolOptions& options, InstanceFlags& flags) {
  CLI::App& app = *parent.add_subcommand("instance", "Look after instances of orchestrations")
                       ->require_subcommand(1);
  const auto add = [&](const char* name, const char* help, decltype(&list_instances) action) {
    CLI::App* const command = app.add_subcommand(name, help);
    command->add_option("orchestration", flags.orchestration)
        ->type_name("ORCHESTRATION")
        ->required(action != list_instances);
    add_tool(actions, *command, options, [&, action] { return action(options, flags); });
    return command;
  };
  add_instance_filters(*add("list", "List instances", list_instances), flags);
  add("show", "Show one's state, position, attempts and recent events", show_instance)
      ->add_option("id", flags.id)
      ->type_name("ID")
      ->required();
  CLI::App* const resume = add("resume", "Run suspended ones again", resume_instances);
  CLI::App* const terminate =
      add("terminate", "End them, and compensate nothing", terminate_instances);
  for (CLI::App* command : {resume, terminate}) {
    command->add_option("id", flags.id, "Or else give filters")->type_name("ID");
    command->add_flag("--all", flags.all, "With no other filter");
    add_instance_filters(*command, flags);
  }
  terminate->add_option("--reason", flags.reason, "To show with them");
}

int run(int argc, char** argv) {
  CLI::App app{"Assent commits one transaction across services, all or nothing, through crashes.",
               "assent"};
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "assent " ASSENT_VERSION);

  Actions actions;
  actions.emplace_back(
      app.add_subcommand("demo", "Run transfers across two stores, kill everything, and audit"),
      [] {
        logging::set_level(logging::Level::error);
        return demo();
      });
  ServeOptions serve_options;
  actions.emplace_back(&add_serve(app, serve_options), [&] { return serve(serve_options); });
  StoreServerOptions store_options;
  actions.emplace_back(&add_store(app, store_options), [&] { return store(store_options); });

  ToolOptions options;
  std::filesystem::path script;
  std::vector<sql::Source> databases;
  CLI::App& shell_app =
      *app.add_subcommand("shell", "Run commands from a file, or from standard input");
  shell_app.add_option("file", script, "Stops at its first failure; - is standard input")
      ->type_name("FILE")
      ->default_str("");
  add_tool(actions, shell_app, options, [&] { return shell(options, script, databases); });
  add_databases(shell_app, databases);
  std::string tx_id;
  add_tx(app, actions, options, tx_id);
  LeaseFlags lease_flags;
  add_lease(app, actions, options, lease_flags);
  QueueFlags queue_flags;
  add_queue(app, actions, options, queue_flags);
  InstanceFlags instance_flags;
  add_instance(app, actions, options, instance_flags);

  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* command, const CLI::Error& error) {
    return without_urls(CLI::FailureMessage::simple(command, error));
  });
  // The parser would read a user's command for its own syntax, such as [a,b] for a list.
  const std::span<char*> arguments{argv, static_cast<std::size_t>(argc)};
  const bool runs_a_command =
      argc > 2 && std::string_view{argv[1]} == "lease" && std::string_view{argv[2]} == "run";
  const auto dashes =
      runs_a_command ? std::ranges::find(arguments, std::string_view{"--"}) : arguments.end();
  if (dashes != arguments.end()) lease_flags.command.assign(dashes + 1, arguments.end());
  CLI11_PARSE(app, static_cast<int>(dashes - arguments.begin()), argv);
  hide_urls(arguments);

  for (const auto& [command, action] : actions) {
    if (*command) return action();
  }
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
