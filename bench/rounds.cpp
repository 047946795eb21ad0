#include "rounds.h"

#include <cstdio>
#include <map>
#include <ranges>

#include <fmt/ranges.h>

namespace assent::bench {
namespace {

using Style = Load::Style;

constexpr std::chrono::milliseconds warm_up{300};

std::string columns_of(const Measurement& result) {
  const int decimals = result.p50_us < 1 ? 3 : 0;
  return fmt::format("{:>9.0f} {:>8.{}f} {:>8.{}f}", result.per_second, result.p50_us, decimals,
                     result.p99_us, decimals);
}

/// Null for `locks`, which has no clients.
std::unique_ptr<Workload> workload_for(const Case& what) {
  if (what.workload == "commit") return make_commit(what.options);
  if (what.workload == "transfer") return make_transfer(what.options);
  if (what.workload == "conversation") return make_conversation(what.options);
  if (what.workload == "orchestration") return make_orchestration(what.options);
  if (what.workload == "lease") return make_lease(what.options);
  if (what.workload == "postgres") return make_sql(what.options, Banks::Kind::postgres);
  if (what.workload == "mariadb") return make_sql(what.options, Banks::Kind::mariadb);
  return nullptr;
}

}  // namespace

std::string describe(const Case& what) {
  const bool is_threads = what.load.style == Style::clients;
  return fmt::format(
      "{}, {}{}{}{}{} {}", what.workload, what.options.is_embedded ? "embedded, " : "",
      what.options.is_replicated ? "replicated, " : "", what.options.hides_gap ? "hides gap, " : "",
      what.options.executes ? "execute, " : "", what.load.count,
      !is_threads            ? "in flight"
      : what.load.count == 1 ? "client"
                             : "clients");
}

Comparison compare(const Case& what, const Schedule& schedule, Peer* peer) {
  const std::unique_ptr<Workload> workload = workload_for(what);
  const Load threads{Style::clients, std::min(what.load.count, Peer::most_clients)};
  const auto ceiling =
      what.workload == "postgres" ? make_ceiling(what.options, threads.count) : nullptr;
  const auto run_round = [&](Duration time) {
    return workload ? measure(*workload, what.load, time) : measure_lock_manager(time);
  };
  const std::vector<int> peer_loads =
      what.load.style == Style::clients && !Peer::is_queue(what.workload)
          ? std::vector{what.load.count}
          : std::vector{1, 4, 16, Peer::most_clients};

  std::int64_t operations = run_round(warm_up).operations;
  if (ceiling) measure(*ceiling, threads, warm_up);
  std::vector<Measurement> ours;
  std::vector<Measurement> bare;
  std::map<int, std::vector<Measurement>> theirs;
  for (int round = 0; round < schedule.rounds; ++round) {
    operations += ours.emplace_back(run_round(schedule.round_time)).operations;
    if (ceiling) bare.push_back(measure(*ceiling, threads, schedule.round_time));
    for (const int clients : peer_loads) {
      if (peer != nullptr) theirs[clients].push_back(peer->measure(clients, schedule.round_time));
    }
  }
  if (workload) workload->verify(operations);

  Comparison result{median(ours)};
  if (ceiling) result.ceiling = median(bare);
  for (const auto& [clients, rounds] : theirs) {
    if (result.peer && result.peer->per_second >= median(rounds).per_second) continue;
    result.peer = median(rounds);
    result.peer_clients = clients;
  }
  return result;
}

void print_heading() {
  fmt::print("{:<36}{:>9} {:>8} {:>8}\n", "", "a second", "p50 us", "p99 us");
}

void print_row(const Case& what, const Comparison& result, std::optional<double> target) {
  fmt::print("{:<36}{}\n", describe(what), columns_of(result.ours));
  if (result.peer) {
    fmt::print("{:<36}{}   {:.2f}x{}\n",
               fmt::format("  {} with {}", Peer::name_for(what.workload), result.peer_clients),
               columns_of(*result.peer), result.ours.per_second / result.peer->per_second,
               target ? fmt::format(", target {}x", *target) : "");
  }
  if (result.ceiling) {
    fmt::print("{:<36}{}   {:.2f}x\n", "  no coordinator", columns_of(*result.ceiling),
               result.ours.per_second / result.ceiling->per_second);
  }
  std::fflush(stdout);
}

void print_json(const Case& what, const Comparison& result) {
  const auto fields = [](const Measurement& side) {
    return fmt::format(R"("per_second":{:.1f},"p50_us":{:.3f},"p99_us":{:.3f})", side.per_second,
                       side.p50_us, side.p99_us);
  };
  const auto beside = [&](std::string_view name, const std::optional<Measurement>& side) {
    return side ? fmt::format(R"(,"{}":{{{}}})", name, fields(*side)) : "";
  };
  fmt::print("{{\"workload\":\"{}\",{}{}{}}}\n", what.workload, fields(result.ours),
             beside("peer", result.peer), beside("ceiling", result.ceiling));
}

void run_cases(const std::vector<std::pair<std::string_view, void (*)()>>& cases,
               const std::string& only) {
  const auto names = std::views::keys(cases);
  if (!only.empty() && !std::ranges::contains(names, only))
    throw std::runtime_error{fmt::format("the cases are {}", fmt::join(names, ", "))};
  for (const auto& [name, run] : cases) {
    if (only.empty() || only == name) run();
  }
}

}  // namespace assent::bench
