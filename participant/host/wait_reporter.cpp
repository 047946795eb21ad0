#include <assent/host/wait_reporter.h>

namespace assent::host {
namespace {

/// Most waits are over sooner than this, and cost the coordinator nothing.
constexpr std::chrono::milliseconds usual_interval{10};
constexpr std::chrono::microseconds urgent_interval{200};
/// Added for each blocker named, so that reports take a bounded share of the processor.
constexpr std::chrono::microseconds interval_per_blocker{5};

}  // namespace

WaitReporter::WaitReporter(io::Loop& loop, rpc::Link& link, Host& host, Neighbours* neighbours)
    : link_{link}, host_{host}, neighbours_{neighbours}, next_report_{loop, [this] { report(); }} {
  watch();
}

void WaitReporter::wake() {
  if (!is_watching_) watch();
}

void WaitReporter::watch() {
  const std::optional<Ticket> latest = host_.locks().latest_wait();
  is_watching_ = latest || reported_blockers_ > 0;
  ripening_ = latest.value_or(Ticket{});
  if (!is_watching_) return;
  next_report_.after((is_urgent_ ? urgent_interval : usual_interval) +
                     interval_per_blocker * reported_blockers_);
}

void WaitReporter::report() {
  rpc::ReportWaits call{host_.name(), host_.locks().waits(ripening_, limits::reported_blockers)};
  // The first report after the last wait has ended is sent, though it is empty.
  if (std::exchange(reported_blockers_, 0) == 0 && call.waits.empty()) {
    is_urgent_ = false;
    return watch();
  }
  for (const LockWait& wait : call.waits) reported_blockers_ += std::ssize(wait.blockers);
  if (neighbours_ != nullptr) {
    std::erase_if(call.waits, [this](const LockWait& wait) { return neighbours_->have(wait.tx); });
    call.bulletins = neighbours_->news();
  }
  link_.call(call, lifetime_.guard([this](Result<rpc::Rulings> answer) {
    if (answer) obey(std::move(*answer));
    watch();
  }));
}

void WaitReporter::obey(rpc::Rulings answer) {
  if (neighbours_ != nullptr) neighbours_->pass_on(std::move(answer.bulletins));
  is_urgent_ = answer.is_urgent;
  for (const rpc::Ruling& ruling : answer.rulings) {
    if (ruling.refusal) {
      host_.locks().refuse(ruling.wait, *ruling.refusal);
    } else {
      host_.locks().let_ahead(ruling.wait);
    }
  }
}

}  // namespace assent::host
