#include <assent/host/wait_reporter.h>

namespace assent::host {
namespace {

/// Most waits are over sooner than this, and cost the coordinator nothing.
constexpr std::chrono::milliseconds report_interval{10};
/// Added for each blocker named, so that reports take a bounded share of the processor.
constexpr std::chrono::microseconds interval_per_blocker{10};

}  // namespace

WaitReporter::WaitReporter(io::Loop& loop, rpc::Link& link, Host& host)
    : link_{link}, host_{host}, next_report_{loop, [this] { report(); }} {
  host_.on_wait([this] {
    if (!is_watching_) watch(report_interval);
  });
  watch(report_interval);
}

void WaitReporter::watch(Duration delay) {
  const std::optional<Ticket> latest = host_.locks().latest_wait();
  is_watching_ = latest || has_reported_waits_;
  ripening_ = latest.value_or(Ticket{});
  if (is_watching_) next_report_.after(delay);
}

void WaitReporter::report() {
  const rpc::ReportWaits call{host_.name(),
                              host_.locks().waits(ripening_, limits::reported_blockers)};
  // The report after the last wait has ended is sent, and empty.
  if (!std::exchange(has_reported_waits_, !call.waits.empty()) && call.waits.empty())
    return watch(report_interval);

  Duration delay = report_interval;
  for (const LockWait& wait : call.waits) delay += interval_per_blocker * std::ssize(wait.blockers);
  link_.call(call, lifetime_.guard([this, delay](Result<std::vector<rpc::Ruling>> rulings) {
    if (!rulings) return watch(delay);
    for (rpc::Ruling& ruling : *rulings) {
      if (ruling.refusal) {
        host_.locks().refuse(ruling.wait, std::move(*ruling.refusal));
      } else {
        host_.locks().let_ahead(ruling.wait);
      }
    }
    watch(delay);
  }));
}

}  // namespace assent::host
