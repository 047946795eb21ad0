#include "run.h"

#include <algorithm>
#include <fstream>
#include <mutex>

#include <assent/io/signals.h>

#include "scene.h"
#include "timeline.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_faults = 150ms;
constexpr double seconds_between_progress_lines = 2;

/// A sabotage, to show that the judge can fail.
void misreport_a_commit(check::History& history) {
  const auto wrote = [](const check::Attempt& attempt) {
    return attempt.told == Outcome::committed && !attempt.appends.empty();
  };
  const auto victim = std::ranges::find_if(history.attempts, wrote);
  if (victim != history.attempts.end()) victim->told = Outcome::aborted;
}

class Campaign {
 public:
  explicit Campaign(const RunOptions& options) : options_{options} {}

  std::vector<check::Violation> run() {
    Scene scene{options_, [this](Duration latency) {
                  const std::lock_guard lock{mutex_};
                  timeline_.commits.push_back(
                      {elapsed(), std::chrono::duration<double, std::milli>{latency}.count()});
                }};
    std::optional<check::Violation> breakdown;
    try {
      inflict_faults(scene);
      scene.check_alive();
    } catch (const std::runtime_error& error) {
      breakdown = {check::Promise::liveness, error.what()};
    }
    scene.stop_work();
    timeline_.length = elapsed();
    if (!breakdown && timeline_.commits.empty())
      breakdown = {check::Promise::liveness, "nothing committed"};
    if (options_.plant == "false-abort") misreport_a_commit(scene.history());
    return breakdown ? std::vector{*breakdown} : scene.judge();
  }

  const Timeline& timeline() const { return timeline_; }

 private:
  double elapsed() const {
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
  }

  /// An interrupt ends the faults early, and the run is still judged.
  void inflict_faults(Scene& scene) {
    const double end = elapsed() + options_.seconds;
    double next_progress = seconds_between_progress_lines;
    while (!signals_.arrives_within(time_between_faults) && elapsed() < end) {
      const double began = elapsed();
      const Fault fault = scene.inflict();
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
  io::StopSignals signals_ = io::StopSignals::for_a_tool();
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
  if (options.plant == "lying-disk" &&
      (options.workload == "sql" || options.workload == "failover"))
    throw std::runtime_error{"that workload has no disk that can lie (--plant)"};
  if (options.plant == "false-abort" &&
      (options.workload == "lease" || options.workload == "conversation" ||
       options.workload == "orchestration"))
    throw std::runtime_error{"that workload keeps no outcomes to misreport (--plant)"};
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
