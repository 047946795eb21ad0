#include "run.h"

#include <fstream>
#include <thread>

#include <assent/local/signals.h>

#include "testbed.h"
#include "timeline.h"
#include "workload.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;

constexpr unsigned thread_count = 6;
constexpr auto think_time = 1ms;
constexpr auto time_between_faults = 150ms;
constexpr double seconds_between_progress_lines = 2;

class Campaign {
 public:
  explicit Campaign(const RunOptions& options)
      : options_{options},
        testbed_{options.seed,
                 options.plant == "lying-disk" ? Testbed::Disks::lying : Testbed::Disks::honest},
        workload_{client_,
                  options.workload == "bank" ? Workload::Kind::bank : Workload::Kind::append} {}

  std::vector<check::Violation> run() {
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (unsigned number = 1; number <= thread_count; ++number) {
      threads.emplace_back([this, number](const std::stop_token& stop) { work(number, stop); });
    }
    std::optional<check::Violation> breakdown;
    try {
      inflict_faults();
      testbed_.check_alive();
    } catch (const std::runtime_error& error) {
      breakdown = {check::Promise::liveness, error.what()};
    }
    for (std::jthread& thread : threads) thread.request_stop();
    threads.clear();
    timeline_.length = elapsed();
    if (!breakdown && timeline_.commits.empty())
      breakdown = {check::Promise::liveness, "nothing committed"};
    if (options_.plant == "false-abort") workload_.misreport_a_commit();
    return breakdown ? std::vector{*breakdown} : workload_.judge();
  }

  const Timeline& timeline() const { return timeline_; }

 private:
  double elapsed() const {
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
  }

  void work(unsigned number, const std::stop_token& stop) {
    std::minstd_rand random{options_.seed * thread_count + number};
    while (!stop.stop_requested()) {
      const double began = elapsed();
      if (workload_.run_scope(random)) {
        const std::lock_guard lock{mutex_};
        timeline_.commits.push_back({elapsed(), (elapsed() - began) * 1000});
      }
      std::this_thread::sleep_for(think_time);
    }
  }

  /// An interrupt ends the faults early, and the run is still judged.
  void inflict_faults() {
    double next_progress = seconds_between_progress_lines;
    while (!signals_.arrives_within(time_between_faults) && elapsed() < options_.seconds) {
      const double began = elapsed();
      const Testbed::Fault fault = testbed_.inflict();
      const std::lock_guard lock{mutex_};
      timeline_.faults.push_back({began, elapsed(), fault.kind, fault.member});
      if (elapsed() < next_progress) continue;
      next_progress = elapsed() + seconds_between_progress_lines;
      fmt::print("{:5.0f} s: {} commits and {} faults; the last was {} of {}\n", elapsed(),
                 timeline_.commits.size(), timeline_.faults.size(), fault.kind, fault.member);
      std::fflush(stdout);
    }
  }

  const RunOptions& options_;
  local::StopSignals signals_ = local::StopSignals::for_a_tool();
  Testbed testbed_;
  Client client_ = testbed_.client();
  Workload workload_;
  Instant start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  Timeline timeline_;
};

std::vector<std::string> summarize(const RunOptions& options, const Timeline& timeline,
                                   const std::vector<check::Violation>& violations) {
  std::map<std::string_view, int> counts;
  for (const Timeline::Fault& fault : timeline.faults) ++counts[fault.kind];
  std::string faults = fmt::format("{} faults", timeline.faults.size());
  for (const auto& [kind, count] : counts) faults += fmt::format(", {} {}", count, kind);

  std::vector<std::string> lines{fmt::format("{}: {} commits in {:.0f} s", options.workload,
                                             timeline.commits.size(), timeline.length),
                                 faults};
  std::ranges::copy(check::describe(violations), std::back_inserter(lines));
  lines.push_back(violations.empty()
                      ? "every promise held"
                      : fmt::format("FAILED, with {} violations", violations.size()));
  return lines;
}

}  // namespace

bool run(const RunOptions& options) {
  std::ofstream report{options.report};
  if (!report)
    throw std::runtime_error{fmt::format("cannot write {} (--report)", options.report.string())};

  Campaign campaign{options};
  const std::vector<check::Violation> violations = campaign.run();
  const std::vector<std::string> summary = summarize(options, campaign.timeline(), violations);
  for (const std::string& line : summary) fmt::print("{}\n", line);
  report << to_html(campaign.timeline(), summary);
  fmt::print("the timeline is in {}\n", options.report.string());
  return violations.empty();
}

}  // namespace assent::chaos
