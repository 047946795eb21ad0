#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include <absl/hash/hash.h>
#include <boost/unordered/unordered_flat_set.hpp>

#include <assent/tables.h>

#include "claim.h"

namespace assent::locking {

/// Keeps some objects for reuse, so that a lock usually allocates nothing.
template <class T>
class Pool {
 public:
  T* take() {
    if (spare_.empty()) return new T;
    T* const object = spare_.back().release();
    spare_.pop_back();
    return object;
  }

  void give_back(T* object) {
    std::unique_ptr<T> owned{object};
    if (spare_.size() < most_spares) spare_.push_back(std::move(owned));
  }

 private:
  static constexpr std::size_t most_spares = 4096;
  std::vector<std::unique_ptr<T>> spare_;
};

/// The keys that have claims. They are found by hash, and kept in order too only while ranges are
/// being asked about, since that would triple the cost of a plain lock.
class KeyIndex {
 public:
  std::size_t size() const { return by_hash_.size(); }

  Key& find_or_add(std::string_view name) {
    Key* const fresh = pool_.take();
    fresh->name.resize(name.size());
    name.copy(fresh->name.data(), name.size());
    fresh->hash = absl::Hash<std::string_view>{}(name);
    shrink_if_sparse(by_hash_);
    const auto [found, added] = by_hash_.insert(fresh);
    if (!added) {
      pool_.give_back(fresh);
    } else if (upkeep_ > 0) {
      in_order_.emplace(fresh->name, fresh);
      if (--upkeep_ == 0) in_order_.clear();
    }
    return **found;
  }

  void remove(Key& key) {
    if (upkeep_ > 0) in_order_.erase(key.name);
    by_hash_.erase(&key);
    pool_.give_back(&key);
  }

  /// Calls `visit(Key&)` in order until it returns true, and says whether it did.
  template <class Visit>
  bool any_in(const Range& range, Visit visit) {
    if (upkeep_ == 0) {
      for (Key* key : by_hash_) in_order_.emplace(key->name, key);
    }
    upkeep_ = size() + least_upkeep;
    for (auto at = in_order_.lower_bound(range.start);
         at != in_order_.end() && range.reaches(at->first); ++at) {
      if (visit(*at->second)) return true;
    }
    return false;
  }

 private:
  struct Hash {
    using is_avalanching = void;
    std::size_t operator()(const Key* key) const { return key->hash; }
  };
  struct Equal {
    bool operator()(const Key* a, const Key* b) const {
      return a == b || (a->hash == b->hash && a->name == b->name);
    }
  };
  static constexpr std::size_t least_upkeep = 64;

  Pool<Key> pool_;
  boost::unordered_flat_set<Key*, Hash, Equal> by_hash_;
  std::map<std::string_view, Key*> in_order_;
  /// How many more keys may be added before the order is dropped: as many as would pay for
  /// building it again.
  std::size_t upkeep_ = 0;
};

}  // namespace assent::locking
