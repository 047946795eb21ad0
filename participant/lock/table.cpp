#include "table.h"

#include <algorithm>

namespace assent::locking {
namespace {

using Standing = Claim::Standing;
using Visit = absl::FunctionRef<bool(const Claim&)>;

/// Whether `claim` must wait for `other`, which overlaps it and is not in the same key's queue.
bool stands_in_the_way(const Claim& other, const Claim& claim) {
  if (other.owner == claim.owner || !conflict(other.mode, claim.mode)) return false;
  return other.is_granted() || (claim.standing == Standing::in_line && other.ticket < claim.ticket);
}

bool any_holder(const Key& key, const Claim& claim, Visit visit) {
  for (const Claim& holder : key.holders) {
    if (holder.mode == LockMode::shared && claim.mode != LockMode::exclusive) return false;
    if (stands_in_the_way(holder, claim) && visit(holder)) return true;
  }
  return false;
}

/// The claim just before this one stands for the whole line, since it waits for the rest itself.
bool any_before_in_queue(const Claim& claim, Visit visit) {
  if (claim.standing != Standing::in_line) return false;
  const auto& queue = claim.key->queue;
  for (auto before = queue.iterator_to(claim); before != queue.begin();) {
    if (visit(*--before)) return true;
    if (before->standing == Standing::in_line) break;
  }
  return false;
}

bool makes_needless(const Claim& held, LockMode wanted) {
  return held.mode >= wanted && held.hold == Hold::to_the_end;
}

}  // namespace

Table::Entry Table::enter(Owner& owner, std::string_view key, LockMode mode, Hold hold,
                          IfBlocked if_blocked) {
  Key& entry = keys_.find_or_add(key);
  const bool is_untouched = entry.holders.empty() && entry.queue.empty();
  const bool is_free =
      is_untouched &&
      (ranges_.empty() || !ranges_.any_covering(key, [](const Claim&) { return true; }));
  const Holding held = is_free ? Holding::nothing : holding(owner, entry, mode);
  if (held == Holding::enough) {
    if (is_untouched) keys_.remove(entry);
    return {.granted = true};
  }

  Claim& claim = make_claim(owner, mode, hold);
  claim.key = &entry;
  if (is_free) {
    grant(claim);
    return {true, &claim};
  }
  if (held == Holding::something) {
    // An upgrade: those in line may well be waiting for what the owner holds.
    claim.standing = Standing::ahead_of_line;
    entry.queue.push_front(claim);
  } else {
    entry.queue.push_back(claim);
  }
  return admit(claim, if_blocked);
}

Table::Entry Table::enter(Owner& owner, const Lock& lock, Hold hold, IfBlocked if_blocked) {
  if (!lock.stop) return enter(owner, lock.key, lock.mode, hold, if_blocked);

  Range range{lock.key, *lock.stop};
  const auto has_it = [&](const Claim& held) {
    return held.owner == &owner && held.is_granted() && makes_needless(held, lock.mode) &&
           held.range->includes(range);
  };
  if (!range.reaches(range.start) || ranges_.any_covering(range.start, has_it)) {
    return {.granted = true};
  }
  Claim& claim = make_claim(owner, lock.mode, hold);
  claim.range = std::make_unique<Range>(std::move(range));
  if (if_blocked == IfBlocked::give_up_if_held) claim.standing = Standing::ahead_of_line;
  ranges_.add(claim);
  const Entry entry = admit(claim, if_blocked);
  if (entry.granted && hold == Hold::to_the_end) absorb_overlaps(claim);
  return entry;
}

/// An owner's sliding scans become one range, and not a heap that every later request must search.
void Table::absorb_overlaps(Claim& claim) {
  std::vector<Claim*> absorbed;
  ranges_.any_overlapping(*claim.range, [&](Claim& other) {
    const bool is_twin =
        other.owner == claim.owner && other.mode == claim.mode && other.hold == claim.hold;
    if (is_twin && &other != &claim && other.is_granted()) absorbed.push_back(&other);
    return false;
  });
  for (Claim* other : absorbed) {
    ranges_.remove(claim);
    claim.range->widen_to(*other->range);
    ranges_.add(claim);
    remove(*other);
  }
}

void Table::remove(Claim& claim) {
  if (claim.is_granted()) {
    auto& held = claim.owner->held_;
    held.erase(std::find(held.rbegin(), held.rend(), &claim).base() - 1);
  } else {
    claim.owner->awaited_ = nullptr;
  }
  discard(claim);
}

void Table::remove_all(Owner& owner) {
  if (owner.awaited_ != nullptr) remove(*owner.awaited_);
  for (Claim* claim : owner.held_) discard(*claim);
  owner.held_.clear();
}

void Table::remove_if(Owner& owner, absl::FunctionRef<bool(const Claim&)> matches) {
  std::vector<Claim*> kept;
  for (Claim* claim : std::exchange(owner.held_, {})) {
    if (matches(*claim)) {
      discard(*claim);
    } else {
      kept.push_back(claim);
    }
  }
  owner.held_.insert(owner.held_.end(), kept.begin(), kept.end());
}

void Table::move_ahead(Claim& claim) {
  claim.standing = Standing::ahead_of_line;
  if (claim.range) {
    wake(claim);
    return;
  }
  unlink(claim);
  claim.key->queue.push_front(claim);
  wake_queue(*claim.key);
}

bool Table::any_blocker(const Claim& claim, Visit visit) {
  const auto blocks = [&](const Claim& other) {
    return stands_in_the_way(other, claim) && visit(other);
  };
  if (claim.key != nullptr) {
    return any_holder(*claim.key, claim, visit) || ranges_.any_covering(claim.key->name, blocks) ||
           any_before_in_queue(claim, visit);
  }
  return ranges_.any_overlapping(*claim.range, blocks) ||
         keys_.any_in(*claim.range, [&](const Key& key) {
           return any_holder(key, claim, visit) ||
                  std::any_of(key.queue.begin(), key.queue.end(), blocks);
         });
}

bool Table::may_be_awaited(const Owner& owner) {
  const auto is_waiting = [](const Claim& other) { return !other.is_granted(); };
  const auto has_queue = [](const Key& key) { return !key.queue.empty(); };
  return std::ranges::any_of(owner.held_, [&](const Claim* claim) {
    if (claim->key != nullptr)
      return has_queue(*claim->key) || ranges_.any_covering(claim->key->name, is_waiting);
    return ranges_.any_overlapping(*claim->range, is_waiting) ||
           keys_.any_in(*claim->range, has_queue);
  });
}

void Table::for_each_holder(const Lock& lock, absl::FunctionRef<void(const Owner&)> visit) {
  const auto note = [&](const Claim& claim) {
    if (claim.is_granted() && conflict(claim.mode, lock.mode)) visit(*claim.owner);
    return false;
  };
  const Range range{lock.key, lock.stop.value_or(lock.key + '\0')};
  ranges_.any_overlapping(range, note);
  keys_.any_in(range, [&](const Key& key) {
    return std::any_of(key.holders.begin(), key.holders.end(), note);
  });
}

Table::Holding Table::holding(const Owner& owner, const Key& key, LockMode mode) const {
  Holding most = Holding::nothing;
  const auto note = [&](const Claim& claim) {
    if (claim.owner == &owner && claim.is_granted()) {
      most = std::max(most, makes_needless(claim, mode) ? Holding::enough : Holding::something);
    }
    return most == Holding::enough;
  };
  // Either list may be long, so walk the shorter.
  if (key.holders.size() <= owner.held_.size()) {
    for (const Claim& claim : key.holders) note(claim);
  } else {
    for (const Claim* claim : owner.held_) {
      if (claim->key == &key) note(*claim);
    }
  }
  ranges_.any_covering(key.name, note);
  return most;
}

Claim& Table::make_claim(Owner& owner, LockMode mode, Hold hold) {
  Claim& claim = *claims_.take();
  claim.owner = &owner;
  claim.mode = mode;
  claim.hold = hold;
  claim.standing = Standing::in_line;
  claim.ticket = Ticket{++tickets_};
  claim.key = nullptr;
  return claim;
}

/// Decides on a claim that has just been queued.
Table::Entry Table::admit(Claim& claim, IfBlocked if_blocked) {
  if (!is_blocked(claim)) {
    if (claim.key != nullptr) unlink(claim);
    grant(claim);
    return {true, &claim};
  }
  if (if_blocked != IfBlocked::wait) {
    discard(claim);
    return {};
  }
  claim.owner->awaited_ = &claim;
  return {false, &claim};
}

bool Table::is_blocked(const Claim& claim) {
  return any_blocker(claim, [](const Claim&) { return true; });
}

void Table::grant(Claim& claim) {
  claim.standing = Standing::granted;
  claim.owner->held_.push_back(&claim);
  if (claim.key == nullptr) return;
  auto& holders = claim.key->holders;
  holders.insert(claim.mode == LockMode::shared ? holders.end() : holders.begin(), claim);
}

void Table::unlink(Claim& claim) {
  if (claim.range) return ranges_.remove(claim);
  Key& key = *claim.key;
  if (claim.is_granted()) {
    key.holders.erase(key.holders.iterator_to(claim));
  } else {
    key.queue.erase(key.queue.iterator_to(claim));
  }
}

void Table::discard(Claim& claim) {
  unlink(claim);
  Key* const key = claim.key;
  if (key == nullptr || !key->queue.empty() || !ranges_.empty()) wake_near(claim);
  if (key != nullptr && key->holders.empty() && key->queue.empty()) keys_.remove(*key);
  claim.range.reset();
  claims_.give_back(&claim);
}

/// Grants whatever was waiting only for `claim`, which has been unlinked.
void Table::wake_near(const Claim& claim) {
  const auto wake_range = [this](Claim& other) {
    wake(other);
    return false;
  };
  if (claim.key != nullptr) {
    wake_queue(*claim.key);
    ranges_.any_covering(claim.key->name, wake_range);
    return;
  }
  keys_.any_in(*claim.range, [this](Key& key) {
    wake_queue(key);
    return false;
  });
  ranges_.any_overlapping(*claim.range, wake_range);
}

void Table::wake_queue(Key& key) {
  for (auto next = key.queue.begin(); next != key.queue.end();) {
    Claim& claim = *next++;
    if (!wake(claim) && claim.standing == Standing::in_line) return;
  }
}

bool Table::wake(Claim& claim) {
  if (claim.is_granted() || is_blocked(claim)) return false;
  if (claim.key != nullptr) unlink(claim);
  grant(claim);
  claim.owner->awaited_ = nullptr;
  woken_.push_back(claim.owner);
  return true;
}

}  // namespace assent::locking
