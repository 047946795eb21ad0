#pragma once

#include <cstdio>
#include <optional>
#include <string>

#include "load.h"
#include "peer.h"

namespace assent::bench {

struct Case {
  std::string workload;
  Load load;
  WorkloadOptions options;
};

struct Schedule {
  int rounds = 3;
  Duration round_time = std::chrono::seconds{3};
};

struct Comparison {
  Measurement ours;
  std::optional<Measurement> peer;
  int peer_clients = 0;
  /// Of the same work with no coordinator.
  std::optional<Measurement> ceiling;
};

/// Alternates rounds with the peer, if one is given, and keeps each side's median. Against
/// coroutines or queues, the peer runs with whichever number of threads suits it best.
Comparison compare(const Case& what, const Schedule& schedule, Peer* peer);

template <class... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  fmt::print("{}\n", fmt::format(format, std::forward<Args>(args)...));
  std::fflush(stdout);
}

void print_heading();
void print_row(const Case& what, const Comparison& result, std::optional<double> target);
void print_json(const Case& what, const Comparison& result);

std::string describe(const Case& what);

/// Every case that has a target, beside its peer. If `docs` is given, the table in its
/// benchmarks.md is rewritten, and ratios.svg.
void run_targets(const Schedule& schedule, const std::filesystem::path& docs);

/// Runs the one with that name, or with no name all.
void run_cases(const std::vector<std::pair<std::string_view, void (*)()>>& cases,
               const std::string& only);

void run_interfaces();
void run_overload();
void run_strain(const std::string& only);

/// What memory and time do as the work grows.
void run_growth(const std::string& only);

/// What many locks, hot keys and deadlocks cost.
void run_contention();

/// What a commit costs each server, alone and in a group; and how long a group takes to fail over.
void run_scaling();

}  // namespace assent::bench
