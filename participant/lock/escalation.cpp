// Replacing an owner's many locks with one range for each mode.

#include <algorithm>
#include <array>

#include <assent/lock_manager.h>

#include "table.h"

namespace assent {
namespace {

using locking::Claim;
using locking::Range;

Range extent_of(const Claim& claim) {
  return claim.range ? *claim.range : Range{claim.key->name, claim.key->name + '\0'};
}

/// The least range that spans the claims of one mode, if they are a fair share of all. A reader of
/// a million rows that wrote two must not lock out everyone between those two.
std::optional<Lock> span_of(const std::vector<Claim*>& held, LockMode mode) {
  std::optional<Range> span;
  std::size_t count = 0;
  for (const Claim* claim : held) {
    if (claim->mode != mode || claim->hold == Hold::briefly) continue;
    const Range extent = extent_of(*claim);
    if (++count == 1) span = extent;
    span->widen_to(extent);
  }
  if (count < 2 || count < held.size() / 4) return std::nullopt;
  return Lock{span->start, mode, span->stop};
}

/// The owner has been granted `span`.
void drop_spanned(locking::Table& table, locking::Owner& owner, const Lock& span) {
  const Range range{span.key, span.stop.value()};
  table.remove_if(owner, [&](const Claim& claim) {
    if (claim.mode > span.mode || claim.hold == Hold::briefly) return false;
    if (!claim.range) return claim.key->name >= range.start && range.reaches(claim.key->name);
    const bool is_the_span = claim.mode == span.mode && claim.range->includes(range);
    return !is_the_span && range.includes(*claim.range);
  });
}

constexpr std::array strongest_first{LockMode::exclusive, LockMode::update, LockMode::shared};

}  // namespace

void LockManager::escalate_if_free(Owner& owner) {
  for (const LockMode mode : strongest_first) {
    const std::optional<Lock> span = span_of(owner.held_, mode);
    if (span &&
        table_->enter(owner, *span, Hold::to_the_end, locking::Table::IfBlocked::give_up_if_held)
            .granted) {
      drop_spanned(*table_, owner, *span);
    }
  }
  // If it was blocked, the tries grow rarer as they grow dearer.
  owner.escalates_at_ = std::max(escalation_.if_free, 2 * owner.held_.size());
}

/// Puts a request for the range before the one that would add another lock.
void LockManager::escalate_first(Owner& owner) {
  for (const LockMode mode : strongest_first) {
    const std::optional<Lock> span = span_of(owner.held_, mode);
    if (!span) continue;
    const auto done = [this, &owner, span](const Result<>& granted) {
      if (granted) {
        drop_spanned(*table_, owner, *span);
        owner.escalates_at_ = 0;
      } else if (owner.is_waiting()) {
        owner.requests_.front().has_entered = true;
        owner.requests_.front().refusal = granted.failure();
      }
    };
    return owner.requests_.push_front(
        {*span, {.deadline = owner.requests_.front().terms.deadline}, done});
  }
}

}  // namespace assent
