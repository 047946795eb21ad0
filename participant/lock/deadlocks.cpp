// Cycles of waits: those inside this manager, and what a detector needs to find the rest.

#include <algorithm>
#include <tuple>

#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/lock_manager.h>

#include "table.h"

namespace assent {
namespace {

using locking::Claim;
using locking::Owner;

/// Enough of a key for a message about it.
constexpr std::size_t most_key_bytes = 128;

struct Edge {
  Claim* waiting = nullptr;
  const Claim* blocker = nullptr;
};

/// The shortest cycle of waits through `start`, in order; or nothing. The shortest has no one in it
/// who is merely queued behind a deadlock.
std::vector<Edge> find_cycle(locking::Table& table, const Owner& start) {
  boost::unordered_flat_map<const Owner*, Edge> reached_by;
  std::vector<const Owner*> frontier{&start};

  for (std::size_t next = 0; next < frontier.size() && !reached_by.contains(&start); ++next) {
    Claim* const waiting = locking::Table::awaited_by(*frontier[next]);
    if (waiting == nullptr) continue;
    table.any_blocker(*waiting, [&](const Claim& blocker) {
      const auto [entry, is_new] = reached_by.try_emplace(blocker.owner, Edge{waiting, &blocker});
      if (is_new) frontier.push_back(blocker.owner);
      // To wait for someone as a holder is the stronger fact.
      if (entry->second.waiting == waiting && blocker.is_granted())
        entry->second.blocker = &blocker;
      return false;
    });
  }
  if (!reached_by.contains(&start)) return {};

  std::vector<Edge> cycle{reached_by[&start]};
  while (cycle.back().waiting->owner != &start)
    cycle.push_back(reached_by[cycle.back().waiting->owner]);
  std::ranges::reverse(cycle);
  return cycle;
}

/// One for each transaction, however many of its locks are in the way: its oldest, which stays the
/// same from one report to the next, and a held one if there is any.
std::vector<Blocker> blockers_of(locking::Table& table, const Claim& waiting) {
  std::vector<Blocker> blockers;
  table.any_blocker(waiting, [&](const Claim& claim) {
    blockers.push_back({claim.owner->tx(), claim.ticket, claim.is_granted()});
    return false;
  });
  std::ranges::sort(blockers, {}, [](const Blocker& blocker) {
    return std::tuple{blocker.tx, !blocker.holds, blocker.ticket};
  });
  blockers.erase(std::ranges::unique(blockers, {}, &Blocker::tx).begin(), blockers.end());
  return blockers;
}

Lock abridged(Lock lock) {
  lock.key.resize(std::min(lock.key.size(), most_key_bytes));
  if (lock.stop) lock.stop->resize(std::min(lock.stop->size(), most_key_bytes));
  return lock;
}

}  // namespace

/// Only a change to `waiter`'s wait can have closed a cycle, so every cycle runs through it.
void LockManager::break_cycles(Owner& waiter) {
  if (!table_->may_be_awaited(waiter)) return;

  std::vector<Owner*> suspects{&waiter};
  while (!suspects.empty()) {
    std::vector<Edge> cycle = find_cycle(*table_, *suspects.back());
    if (cycle.empty()) {
      suspects.pop_back();
      continue;
    }
    // If someone in it is only waiting their turn, letting them go ahead costs no one an abort.
    const auto polite =
        std::ranges::find_if(cycle, [](const Edge& edge) { return !edge.blocker->is_granted(); });
    if (polite != cycle.end()) {
      suspects.push_back(polite->waiting->owner);
      table_->move_ahead(*polite->waiting);
      continue;
    }

    const auto age = [](const Edge& edge) {
      return std::pair{edge.waiting->owner->born(), edge.waiting->owner->tx()};
    };
    std::ranges::rotate(cycle, std::ranges::max_element(cycle, {}, age));
    std::vector<Standoff> story;
    story.reserve(cycle.size());
    for (const Edge& edge : cycle) {
      story.push_back(
          {edge.waiting->owner->tx(), place_, edge.waiting->describe(), edge.blocker->owner->tx()});
    }
    refuse(*cycle.front().waiting->owner, deadlock_failure(story));
  }
}

std::optional<Ticket> LockManager::latest_wait() const {
  if (waiters_.empty()) return std::nullopt;
  return waiters_.rbegin()->first;
}

std::vector<LockWait> LockManager::waits(Ticket last, std::size_t most_blockers) {
  // If some must be left out, one long line must not crowd out the waits on other keys.
  boost::unordered_flat_map<const locking::Key*, std::size_t> line_lengths;
  std::vector<std::pair<std::size_t, const Claim*>> by_place;
  for (const auto& [ticket, owner] : waiters_) {
    if (ticket > last) break;
    if (const Claim* const claim = owner->awaited_)
      by_place.emplace_back(line_lengths[claim->key]++, claim);
  }
  std::ranges::sort(by_place, {},
                    [](const auto& entry) { return std::pair{entry.first, entry.second->ticket}; });

  std::vector<LockWait> found;
  for (const auto& [place, claim] : by_place) {
    std::vector<Blocker> blockers = blockers_of(*table_, *claim);
    blockers.resize(std::min(blockers.size(), most_blockers));
    most_blockers -= blockers.size();
    if (blockers.empty()) break;
    found.push_back({claim->owner->tx(), claim->owner->born(), claim->ticket,
                     abridged(claim->describe()), std::move(blockers)});
  }
  return found;
}

void LockManager::refuse(Ticket wait, Failure why) {
  if (Owner* const owner = waiter_with(wait)) refuse(*owner, std::move(why));
  run();
}

void LockManager::let_ahead(Ticket wait) {
  if (Owner* const owner = waiter_with(wait)) {
    table_->move_ahead(*owner->awaited_);
    break_cycles(*owner);
  }
  run();
}

}  // namespace assent
