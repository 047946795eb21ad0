#pragma once

#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>

#include "claim.h"
#include "key_index.h"
#include "range_index.h"

namespace assent::locking {

/// Who holds what, who awaits what, and the rule for granting.
///
/// A claim waits for every conflicting holder. While it is in line, it also waits for the claim
/// before it on the same key, and for earlier conflicting claims where either is for a range.
class Table {
 public:
  enum class IfBlocked : std::uint8_t {
    wait,
    give_up,
    /// For a range: pay no heed to those who are only waiting.
    give_up_if_held,
  };

  /// What came of asking. A lock that the owner already has is granted with no new claim.
  struct Entry {
    bool granted = false;
    Claim* claim = nullptr;
  };

  Entry enter(Owner& owner, std::string_view key, LockMode mode, Hold hold, IfBlocked if_blocked);
  Entry enter(Owner& owner, const Lock& lock, Hold hold, IfBlocked if_blocked);

  /// Each of these may grant waiting claims, whose owners are then added to `woken`.
  void remove(Claim& claim);
  void remove_all(Owner& owner);
  void remove_if(Owner& owner, absl::FunctionRef<bool(const Claim&)> matches);
  void move_ahead(Claim& claim);
  std::vector<Owner*>& woken() { return woken_; }

  /// Calls `visit` with the claims that `claim` waits for until it returns true, and says whether
  /// it did.
  bool any_blocker(const Claim& claim, absl::FunctionRef<bool(const Claim&)> visit);

  /// False only if no one waits for the owner, which then cannot be in a cycle.
  bool may_be_awaited(const Owner& owner);

  /// Those whose locks conflict with `lock`, some perhaps more than once.
  void for_each_holder(const Lock& lock, absl::FunctionRef<void(const Owner&)> visit);

  static Claim* awaited_by(const Owner& owner) { return owner.awaited_; }
  std::size_t size() const { return keys_.size() + ranges_.size(); }

 private:
  enum class Holding : std::uint8_t { nothing, something, enough };

  Holding holding(const Owner& owner, const Key& key, LockMode mode) const;
  Claim& make_claim(Owner& owner, LockMode mode, Hold hold);
  Entry admit(Claim& claim, IfBlocked if_blocked);
  void absorb_overlaps(Claim& claim);
  bool is_blocked(const Claim& claim);
  void grant(Claim& claim);
  void unlink(Claim& claim);
  void discard(Claim& claim);
  void wake_near(const Claim& claim);
  void wake_queue(Key& key);
  bool wake(Claim& claim);

  Pool<Claim> claims_;
  KeyIndex keys_;
  RangeIndex ranges_;
  std::int64_t tickets_ = 0;
  std::vector<Owner*> woken_;
};

}  // namespace assent::locking
