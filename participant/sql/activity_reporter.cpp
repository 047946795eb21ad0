#include "activity_reporter.h"

#include <algorithm>

namespace assent::sql {
namespace {

constexpr std::chrono::milliseconds look_interval{25};
/// While nothing changes and nothing runs, a report only shows that this process is alive.
constexpr std::chrono::milliseconds longest_silence{500};

}  // namespace

ActivityReporter::ActivityReporter(io::Loop& loop, rpc::Link& link, std::string name,
                                   Subject& subject)
    : loop_{loop}, link_{link}, last_{std::move(name)}, subject_{subject}, next_look_{loop, [this] {
                                                                                        look();
                                                                                      }} {}

void ActivityReporter::wake() {
  if (!std::exchange(is_awake_, true)) next_look_.after(look_interval);
}

void ActivityReporter::look() {
  const Instant now = loop_.now();
  auto found = subject_.activity(now - look_interval);
  is_awake_ = found || !last_.branches.empty();
  if (!is_awake_) return;

  auto branches = std::move(found).value_or(std::vector<rpc::Activity>{});
  const bool is_due = !branches.empty() && now - last_sent_ >= longest_silence;
  if (branches == last_.branches && !is_due &&
      std::ranges::none_of(branches, &rpc::Activity::is_running))
    return next_look_.after(look_interval);

  last_.branches = std::move(branches);
  last_sent_ = now;
  link_.call(last_, lifetime_.guard([this](const Result<rpc::Rulings>& answer) {
    next_look_.after(look_interval);
    if (!answer) return;
    for (const rpc::Ruling& ruling : answer->rulings) {
      if (ruling.refusal) subject_.refuse(ruling.wait, *ruling.refusal);
    }
  }));
}

}  // namespace assent::sql
