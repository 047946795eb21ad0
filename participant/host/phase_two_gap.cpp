#include <assent/host/phase_two_gap.h>

namespace assent::host {
namespace {

constexpr std::chrono::microseconds check_interval{500};

}  // namespace

void PhaseTwoGap::wait_out(Branch& branch, const Lock& wanted, Callback<Branch*> done) {
  const auto waiter = waiters_.emplace(waiters_.end());
  waiter->tx = branch.tx();
  waiter->branch = branch.id;
  waiter->holders = host_.locks().holders_against(wanted);
  waiter->until = loop_.now() + longest;
  waiter->done = std::move(done);
  waiter->next_check.emplace(loop_, [this, waiter] { check(waiter); });
  check(waiter);
}

void PhaseTwoGap::check(std::list<Waiter>::iterator waiter) {
  std::erase_if(waiter->holders, [this](const TxId& holder) { return !host_.is_prepared(holder); });
  if (!waiter->holders.empty() && loop_.now() < waiter->until)
    return waiter->next_check->after(check_interval);

  Callback<Branch*> done = std::move(waiter->done);
  Result<Branch*> branch = host_.find_or_open({.tx = waiter->tx, .branch = waiter->branch});
  waiters_.erase(waiter);
  done(std::move(branch));
}

}  // namespace assent::host
