#include <CLI/CLI.hpp>

#include <assent/logging.h>

#include "rounds.h"

namespace assent::bench {
namespace {

struct Flags {
  Case what;
  int in_flight = 0;
  double seconds = 2;
  int rounds = 3;
  bool with_peer = false;
  bool json = false;

  Schedule schedule() const {
    return {rounds, std::chrono::ceil<Duration>(std::chrono::duration<double>{seconds})};
  }
};

void add_schedule(CLI::App& app, Flags& flags) {
  app.add_option("--seconds", flags.seconds, "The length of a round")
      ->check(CLI::Range(0.01, 3600.0));
  app.add_option("--rounds", flags.rounds, "The median one is reported")
      ->check(CLI::Range(1, 1000));
}

void run_workload(Flags flags) {
  if (flags.in_flight > 0) flags.what.load = {Load::Style::in_flight, flags.in_flight};
  std::optional<Peer> peer;
  if (flags.with_peer) peer.emplace(flags.what.workload);
  const Comparison result = compare(flags.what, flags.schedule(), peer ? &*peer : nullptr);
  if (flags.json) return print_json(flags.what, result);
  print_heading();
  print_row(flags.what, result, std::nullopt);
}

CLI::App& add_workload(CLI::App& parent, Flags& flags, const std::string& name,
                       const std::string& help) {
  CLI::App& app = *parent.add_subcommand(name, help);
  auto* const clients = app.add_option("--clients", flags.what.load.count, "Blocking threads")
                            ->check(CLI::Range(1, 10'000));
  app.add_option("--in-flight", flags.in_flight, "Coroutines")
      ->check(CLI::Range(1, 200'000))
      ->excludes(clients);
  app.add_flag("--embedded", flags.what.options.is_embedded, "Run everything in this process");
  app.add_flag("--replicated", flags.what.options.is_replicated,
               "Run three nodes on three members of etcd");
  app.add_flag("--peer", flags.with_peer, "Alternate rounds with the peer");
  app.add_flag("--json", flags.json, "Print one line of JSON");
  add_schedule(app, flags);
  return *app.callback([&flags, name] {
    flags.what.workload = name;
    run_workload(flags);
  });
}

int run(int argc, char** argv) {
  CLI::App app{"Times Assent with its default settings. Data goes under $TMPDIR.", "assent-bench"};
  app.option_defaults()->always_capture_default();
  app.require_subcommand(1);
  Flags flags;

  CLI::App& commit = add_workload(app, flags, "commit", "Two participants that only vote yes");
  commit.add_flag("--hides-gap", flags.what.options.hides_gap,
                  "Let phase two finish after the reply");
  commit.add_flag("--tls", flags.what.options.has_tls, "Encrypt every connection");
  commit
      .add_flag("--metrics", flags.what.options.is_scraped, "Read /metrics every second, with curl")
      ->excludes("--replicated");
  for (const auto& [name, places] : {std::pair{"transfer", "stores"},
                                     {"postgres", "PostgreSQL servers"},
                                     {"mariadb", "MariaDB servers"}}) {
    CLI::App& transfer =
        add_workload(app, flags, name, fmt::format("Update a row in each of two {}", places));
    transfer.add_option("--rows", flags.what.options.rows, "In each")
        ->check(CLI::Range(1, 100'000'000));
    transfer.add_flag("--both-ways", flags.what.options.both_ways, "Lock the rows in either order");
    if (transfer.get_name() != "transfer")
      transfer.add_flag("--execute", flags.what.options.executes,
                        "Wait for each statement, where the default queues it");
  }
  add_workload(app, flags, "lease", "Lock and unlock a lease, a key to a client")
      .add_flag("--one-key", flags.what.options.one_key, "Have all clients want the same key");
  add_workload(app, flags, "conversation", "Lock a group, receive, update its state, and send")
      .add_option("--groups", flags.what.options.groups, "With two messages each")
      ->check(CLI::Range(2, 100'000'000));
  add_workload(app, flags, "orchestration", "Start an instance of three scopes, and await its end")
      .add_option("--waiting", flags.what.options.waiting, "Other instances, which wait throughout")
      ->check(CLI::Range(0, 100'000'000));
  CLI::App& locks =
      add_workload(app, flags, "locks", "The lock manager, in this process and on one thread");
  for (const char* flag : {"--clients", "--in-flight"})
    locks.get_option(flag)->check(CLI::Range(1, 1));
  std::filesystem::path docs;
  CLI::App& targets =
      *app.add_subcommand("targets", "Every target, beside its peer")->callback([&] {
        run_targets(flags.schedule(), docs);
      });
  CLI::App& all = *app.add_subcommand("all", "The targets, and all that follow")->callback([&] {
    run_targets(flags.schedule(), docs);
    run_growth("");
    run_strain("");
    run_contention();
    run_interfaces();
    run_scaling();
  });
  for (CLI::App* command : {&targets, &all}) {
    add_schedule(*command, flags);
    command->add_option("--docs", docs, "Rewrite the table and the chart in this folder")
        ->check(CLI::ExistingDirectory);
  }
  std::string only;
  app.add_subcommand("growth", "Memory and time as the work grows")
      ->callback([&] { run_growth(only); })
      ->add_option("case", only, "Otherwise all");
  app.add_subcommand("strain", "Many connections, slow parts, long lists and overload")
      ->callback([&] { run_strain(only); })
      ->add_option("case", only, "Otherwise all");
  app.add_subcommand("contention", "Many locks, hot keys and deadlocks")->callback(run_contention);
  app.add_subcommand("interfaces", "Small and large jobs through each interface")
      ->callback(run_interfaces);
  app.add_subcommand("scaling", "What a commit costs each process, and how long failover takes")
      ->callback(run_scaling);

  ParticipantOptions participant;
  CLI::App& child = *app.add_subcommand("participant")->group("")->callback([&] {
    run_participant(participant);
  });
  child.add_option("--name", participant.name);
  child.add_option("--coordinator", participant.coordinator);
  child.add_option("--token-file", participant.client.token_file);
  child.add_option("--tls-ca", participant.client.tls_ca);
  child.add_option("--hides-gap", participant.host.hides_gap);

  logging::set_level(logging::Level::error);
  CLI11_PARSE(app, argc, argv);
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace assent::bench

int main(int argc, char** argv) {
  try {
    return assent::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "assent-bench: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
