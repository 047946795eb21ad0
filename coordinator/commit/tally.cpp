#include <assent/commit/tally.h>
#include <assent/logging.h>

namespace assent::commit {
namespace {

constexpr std::size_t most_victims_kept = 20;

}  // namespace

void Tally::on_outcome(const TxId& tx, const rpc::Verdict& verdict,
                       const std::optional<Trace>& trace) {
  ++(verdict.outcome == Outcome::committed ? totals_.committed : totals_.aborted);
  if (verdict.cause && verdict.cause->kind == ErrorKind::deadlock) {
    ++totals_.deadlocks;
    victims_.push_front({tx, loop_.now(), verdict.cause->message});
    if (victims_.size() > most_victims_kept) victims_.pop_back();
  }
  if (!logging::is_enabled(logging::Level::debug)) return;
  logging::write(logging::Level::debug,
                 verdict.cause
                     ? fmt::format("transaction {} aborted: {}", tx, verdict.cause->message)
                     : fmt::format("transaction {} committed", tx),
                 {tx, trace});
}

void Tally::add_to(Status& status) const {
  status.totals = totals_;
  status.commit_time = commit_time_;
  for (const auto& [tx, time, cycle] : victims_) {
    status.recent_deadlocks.push_back(
        {tx, std::chrono::floor<rpc::milliseconds>(loop_.now() - time), cycle});
  }
}

}  // namespace assent::commit
