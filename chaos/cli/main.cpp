#include <csignal>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <absl/strings/str_replace.h>
#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>

#include <assent/io/signals.h>
#include <assent/logging.h>
#include <assent/sim/trial.h>

#include "../run/run.h"
#include "../run/sql_application.h"
#include "../run/workload.h"

namespace assent::sim {
namespace {

struct Flags {
  std::uint64_t seeds = 1000;
  std::uint64_t first = 1;
  std::optional<std::uint64_t> seed;
  std::string plant = "none";
  std::optional<std::string> workload;
};

template <class Enum>
std::map<std::string, Enum> by_name() {
  std::map<std::string, Enum> all;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>(
      [&](auto member) { all[absl::StrReplaceAll(member.name, {{"_", "-"}})] = member.value; });
  return all;
}

std::map<std::string, Plant> plants() {
  return by_name<Plant>();
}

/// The one that was named, or that the plant needs, or else all.
std::map<std::string, Workload> workloads(const Flags& flags) {
  auto chosen = by_name<Workload>();
  std::erase_if(chosen, [&](const auto& entry) {
    return flags.plant != "none" ? entry.second != workload_for(plants().at(flags.plant))
                                 : flags.workload.value_or(entry.first) != entry.first;
  });
  return chosen;
}

/// Says whether the seed passed.
bool report(std::uint64_t seed, const std::vector<check::Violation>& violations) {
  for (const std::string& line : check::describe(violations))
    fmt::print("seed {} {}\n", seed, line);
  return violations.empty();
}

/// How to replay the seed that is running, kept ready in case it crashes the process.
std::string replay_hint;

void name_the_seed(int signal) {
  std::ignore = write(STDERR_FILENO, replay_hint.data(), replay_hint.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Prints nothing that could differ from one run to the next.
int replay(const Flags& flags) {
  const auto trace = [](const std::string& line) { fmt::print("{}\n", line); };
  for (const auto& [name, workload] : workloads(flags)) {
    fmt::print("the {} workload\n", name);
    if (!report(*flags.seed,
                run_trial(*flags.seed, workload, plants().at(flags.plant), trace).violations))
      return EXIT_FAILURE;
  }
  fmt::print("seed {} passed\n", *flags.seed);
  return EXIT_SUCCESS;
}

int sweep(const Flags& flags) {
  const auto start = std::chrono::steady_clock::now();
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, name_the_seed);
  Tally total;
  for (std::uint64_t seed = flags.first; seed - flags.first < flags.seeds; ++seed) {
    for (const auto& [name, workload] : workloads(flags)) {
      replay_hint =
          fmt::format("replay it with: assent-chaos sim --seed {} {}\n", seed,
                      flags.plant == "none" ? "--workload " + name : "--plant " + flags.plant);
      const TrialResult result = run_trial(seed, workload, plants().at(flags.plant));
      if (!report(seed, result.violations)) {
        fmt::print("{}", replay_hint);
        return EXIT_FAILURE;
      }
      for (const auto& [event, count] : result.tally) total[event] += count;
    }
  }
  for (const auto& [name, count] : total) fmt::print("{:>10}  {}\n", count, name);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("{} seeds passed, at {:.0f} a second\n", flags.seeds,
             static_cast<double>(flags.seeds) / elapsed.count());
  return EXIT_SUCCESS;
}

int serve_databases(const std::string& kind, const std::vector<std::string>& names) {
  using Server = local::DatabaseServer;
  const auto signals = io::StopSignals::for_a_tool();
  const Server server{kind == "postgres" ? Server::Kind::postgres : Server::Kind::mariadb};
  for (const std::string& name : names) server.create(name);
  for (const std::string& name : names) fmt::print("{}={}\n", name, server.url(name));
  std::fflush(stdout);
  signals.wait();
  return EXIT_SUCCESS;
}

int run(int argc, char** argv) {
  CLI::App app{"Puts Assent through faults, and checks that it keeps its promises.",
               "assent-chaos"};
  app.option_defaults()->always_capture_default();
  app.require_subcommand(1);
  Flags flags;
  CLI::App& sim =
      *app.add_subcommand("sim", "Run the real logic on a simulated clock, network and disk");
  auto* const seeds =
      sim.add_option("--seeds", flags.seeds, "How many to run, stopping at the first that fails")
          ->check(CLI::Range(1, 1'000'000'000));
  auto* const first = sim.add_option("--first", flags.first, "The first of them");
  sim.add_option("--seed", flags.seed, "Replay one, with a trace")->excludes(seeds, first);
  sim.add_option("--plant", flags.plant, "Sabotage the run, which must then fail")
      ->check(CLI::IsMember(plants()));
  sim.add_option("--workload", flags.workload, "Otherwise each seed runs every one")
      ->check(CLI::IsMember(by_name<Workload>()))
      ->excludes("--plant");

  chaos::RunOptions real;
  CLI::App& run = *app.add_subcommand("run", "Run real processes on loopback");
  run.add_option("--seconds", real.seconds, "How long the faults go on")
      ->check(CLI::Range(0.5, 3600.0));
  run.add_option("--workload", real.workload)
      ->check(CLI::IsMember(
          {"bank", "append", "sql", "lease", "conversation", "orchestration", "failover"}));
  run.add_option("--seed", real.seed, "Picks the faults");
  run.add_option("--plant", real.plant, "Sabotage the run, which must then fail")
      ->check(CLI::IsMember({"none", "lying-disk", "false-abort"}));
  run.add_option("--report", real.report, "Where the timeline goes")->type_name("FILE");

  std::string kind;
  CLI::App& database = *app.add_subcommand(
      "database", "Run a scratch database server, and print NAME=URL for each name");
  database.add_option("kind", kind)->required()->check(CLI::IsMember({"postgres", "mariadb"}));
  std::vector<std::string> names;
  database.add_option("names", names, "Databases to make in it")->required();

  chaos::ApplicationOptions child;
  CLI::App& application = *app.add_subcommand("sql-application")->group("");
  CLI::App& worker = *app.add_subcommand("saga-worker")->group("");
  for (CLI::App* process : {&application, &worker}) {
    process->add_option("--coordinator", child.coordinator);
    process->add_option("--token-file", child.client.token_file);
  }
  application.add_option("--seed", child.seed);
  application.add_option("urls", child.urls);
  CLI11_PARSE(app, argc, argv);

  logging::set_level(logging::Level::error);
  if (database) return serve_databases(kind, names);
  if (application) chaos::run_sql_application(child);
  if (worker) chaos::run_saga_worker(child.coordinator, child.client);
  if (application || worker) return EXIT_SUCCESS;
  if (run) return chaos::run(real) ? EXIT_SUCCESS : EXIT_FAILURE;
  return flags.seed ? replay(flags) : sweep(flags);
}

}  // namespace
}  // namespace assent::sim

int main(int argc, char** argv) {
  try {
    return assent::sim::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "assent-chaos: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
