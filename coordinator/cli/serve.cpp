#include <optional>
#include <sys/resource.h>

#include <assent/console/console.h>
#include <assent/io/signals.h>
#include <assent/logging.h>
#include <assent/server.h>
#include <assent/store_server.h>
#include <assent/text.h>

#include "options.h"
#include "program.h"

namespace assent::cli {
namespace {

enum class LogFormat : std::uint8_t { text, json };
BOOST_DESCRIBE_ENUM(LogFormat, text, json)

enum class LogLevel : std::uint8_t { debug, info, warning, error };
BOOST_DESCRIBE_ENUM(LogLevel, debug, info, warning, error)

/// What both kinds of server have, beyond their library's options.
struct DaemonFlags {
  std::string http;
  std::optional<LogLevel> log_level;
  std::optional<LogFormat> log_format;
};

struct ServeFlags : DaemonFlags {
  std::filesystem::path data = "assent-data";
  ServerOptions options{.listen = "127.0.0.1:7460"};
};

struct StoreFlags : DaemonFlags {
  StoreServerOptions options;
};

/// The usual soft limit of 1,024 descriptors is fewer than a server's clients and files.
void allow_many_connections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Client console_client_of(const Server& server) {
  return server.client_of_node();
}
Client console_client_of(const StoreServer& server) {
  return server.client();
}

/// `start` returns the server.
template <class Flags, class Start>
int run_until_signalled(const Flags& flags, const std::string& what,
                        const std::filesystem::path& data, Start start) {
  logging::set_level(static_cast<logging::Level>(flags.log_level.value_or(LogLevel::info)));
  if (flags.log_format == LogFormat::json) logging::use_json();
  const auto signals = io::StopSignals::for_a_server();
  allow_many_connections();
  try {
    const auto server = start();
    std::optional<console::Console> console;
    if (!flags.http.empty())
      logging::info(
          "the console is at {}",
          console.emplace(console_client_of(server), flags.http, flags.options.tls).url());
    logging::info("{} is listening on {}, with its data in {}", what, server.address(),
                  text::quoted(data.string()));
    signals.wait();
    logging::info("draining");
    return EXIT_SUCCESS;
  } catch (const Error& error) {
    if (flags.log_format != LogFormat::json) throw;
    logging::write(logging::Level::error, error.what());
    return EXIT_FAILURE;
  }
}

template <class Flags>
void add_server_flags(CLI::App& app, Flags& flags) {
  add_address(app, "--listen", flags.options.listen,
              "Where to accept connections; port 0 picks one");
  add_address(app, "--http", flags.http,
              "Where to serve the console, /metrics, /healthz and /readyz");
  add_path(app, "--tls-cert", flags.options.tls.certificate,
           "Speak TLS on both, as any but loopback must");
  add_path(app, "--tls-key", flags.options.tls.key, "The certificate's key");
  app.add_option("--max-open", flags.options.max_open, "The most transactions that may be open")
      ->type_name("N")
      ->check(CLI::Range(std::size_t{1}, limits::open_transactions));
  add_choice(app, "--log-level", flags.log_level, "debug, info, warning or error")
      ->type_name("LEVEL")
      ->default_str("info");
  add_choice(app, "--log-format", flags.log_format, "text or json")
      ->type_name("FORMAT")
      ->default_str("text");
}

void add_group_flags(CLI::App& app, ServerOptions& options) {
  EtcdOptions& etcd = options.etcd;
  app.add_option("--etcd", etcd.urls, "Be one node of a group, whose log is in this etcd")
      ->type_name("URLS")
      ->join(',');
  app.add_option("--etcd-group", etcd.group, "Which group, where several share an etcd")
      ->type_name("NAME");
  add_path(app, "--etcd-ca", etcd.tls.ca, "The authority that signed etcd's certificates");
  add_path(app, "--etcd-cert", etcd.tls.certificate, "A certificate to show etcd");
  add_path(app, "--etcd-key", etcd.tls.key, "That certificate's key");
  app.add_option("--etcd-user", etcd.user, "Who to be in etcd")->type_name("NAME");
  add_path(app, "--etcd-password-file", etcd.password_file, "That user's password");
  add_address(app, "--advertise", options.advertise,
              "Where the other nodes should dial, if not --listen");
  add_path(app, "--tls-ca", options.tls.ca,
           "The authority that signed the other nodes' certificates");
}

void add_serve(Program& program) {
  auto& flags = program.make<ServeFlags>();
  ServerOptions& options = flags.options;
  CLI::App& app =
      program.command(program.root(), "serve", "Run a coordinator, with a store named main", [&] {
        return run_until_signalled(flags, "the coordinator", flags.data,
                                   [&] { return Server{flags.data, options}; });
      });
  add_path(app, "--data", flags.data, "The data directory")->type_name("DIR");
  add_path(app, "--token-file", options.token_file,
           "Its own token, which is an operator's [~/.config/assent/token]");
  app.add_option("--store", options.stores, "Host another store on the coordinator's log")
      ->type_name("NAME")
      ->check(passing(rpc::check_name))
      ->default_str("");
  add_databases(app, options.databases);
  app.add_option("--replace", options.replaced,
                 "Let a database take the name of one that is gone for good")
      ->type_name("NAME")
      ->check(passing(rpc::check_name))
      ->default_str("");
  add_duration(app, "--vote-timeout", options.vote_timeout, "How long a participant has to vote");
  add_duration(app, "--outcome-retention", options.outcome_retention,
               "How long outcomes can be asked for");
  add_server_flags(app, flags);
  add_group_flags(app, options);
}

void add_store(Program& program) {
  auto& flags = program.make<StoreFlags>();
  StoreServerOptions& options = flags.options;
  CLI::App& app = program.command(program.root(), "store", "Run a key-value store", [&] {
    if (options.name.empty()) refuse("--name is required");
    if (options.data.empty()) options.data = "assent-store-" + options.name;
    return run_until_signalled(flags, fmt::format("the store \"{}\"", options.name), options.data,
                               [&] { return StoreServer{options}; });
  });
  app.add_option("--name", options.name, "What transactions call it. Required")
      ->type_name("NAME")
      ->check(passing(rpc::check_name));
  add_path(app, "--data", options.data, "The data directory [assent-store-NAME]")->type_name("DIR");
  add_address(app, "--advertise", options.advertise, "Where clients should dial, if not --listen");
  app.add_flag("--replace", options.replaces,
               "Take the name of a store whose data is gone for good");
  add_coordinator(app, options.coordinator, options.token_file, options.tls.ca);
  add_server_flags(app, flags);
}

}  // namespace

void add_servers(Program& program) {
  add_serve(program);
  add_store(program);
}

}  // namespace assent::cli
