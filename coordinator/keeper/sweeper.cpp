#include "sweeper.h"

#include <assent/logging.h>

#include "wait_watcher.h"

namespace assent::keeper {
namespace {

/// How long a deputy has to finish a branch whose outcome is known.
constexpr std::chrono::milliseconds head_start{400};
/// Another coordinator's branches come and go. One that stays this long may have no one to finish
/// it.
constexpr std::chrono::seconds stuck{3};
constexpr std::size_t most_duties = 200;

}  // namespace

void Sweeper::on_command(const rpc::Command& command) {
  if (command.action == rpc::Action::commit_one_phase) {
    duties_[{command.tx}] = Outcome::unknown;
  } else if (command.branch != BranchId::none) {
    duties_[{command.tx, command.branch}] =
        command.action == rpc::Action::commit ? Outcome::committed : Outcome::aborted;
  }
}

void Sweeper::on_prepared(commit::Desk& desk, const std::vector<sql::BranchName>& found,
                          const std::set<TxId>& tended, Instant now) {
  for (const sql::BranchName& branch : found)
    sightings_.try_emplace(branch, Sighting{now}).first->second.last = now;

  std::map<TxId, Instant> foreign;
  for (auto& [branch, sighting] : sightings_) {
    const Duration age = now - sighting.first;
    if (age >= WaitWatcher::longest_silence && !tended.contains(branch.tx))
      desk.give_up_on(branch.tx);
    sighting.outcome = desk.outcome_of(branch.tx);
    const bool is_there = sighting.last == now;

    if (sighting.outcome == Outcome::unknown) {
      if (is_there && age >= stuck) foreign[branch.tx] = sighting.first;
    } else if (sighting.outcome != Outcome::pending) {
      if (!sighting.decided) sighting.decided = now;
      // One that has vanished may have been committed by hand.
      const bool is_due =
          is_there ? now - *sighting.decided >= head_start : sighting.outcome == Outcome::aborted;
      if (is_due) duties_.try_emplace(branch, sighting.outcome);
    }
  }
  std::erase_if(sightings_, [&](const auto& entry) {
    return entry.second.last != now && entry.second.outcome != Outcome::pending;
  });
  desk.list_foreign(foreign);
}

std::vector<sql::BranchName> Sweeper::on_marks(commit::Desk& desk,
                                               std::vector<sql::BranchName> marks) const {
  std::erase_if(marks, [&](const sql::BranchName& mark) {
    return duties_.contains(mark) || !desk.on_mark(mark.tx, mark.receipt);
  });
  return marks;
}

std::vector<Sweeper::Duty> Sweeper::duties() {
  std::vector<Duty> list;
  // In turns, so that those that stay undone do not keep the others waiting.
  auto duty = duties_.upper_bound(last_given_);
  for (; list.size() < std::min(duties_.size(), most_duties); ++duty) {
    if (duty == duties_.end()) duty = duties_.begin();
    list.push_back({duty->first, duty->second});
    last_given_ = duty->first;
  }
  return list;
}

void Sweeper::on_done(commit::Desk& desk, const sql::BranchName& branch, Outcome outcome) {
  duties_.erase(branch);
  sightings_.erase(branch);
  if (branch.receipt == BranchId::none) return desk.on_settled(branch.tx, outcome);
  logging::debug("transaction {} has {} in \"{}\"", branch.tx,
                 outcome == Outcome::committed ? "committed" : "rolled back", desk.name());
  desk.on_finished(branch.tx, branch.receipt, outcome);
}

}  // namespace assent::keeper
