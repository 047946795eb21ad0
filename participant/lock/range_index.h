#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "claim.h"

namespace assent::lock {

/// Finds the range claims that touch a key or a range. The key space is cut wherever a range starts
/// or stops, and each piece lists the claims that cover it.
class RangeIndex {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  void add(Claim& claim);
  void remove(Claim& claim);

  std::span<Claim* const> covering(std::string_view key) const;
  std::vector<Claim*> overlapping(const Range& range) const;

 private:
  /// By the piece's first key.
  using Pieces = std::map<std::string, std::vector<Claim*>, std::less<>>;

  Pieces::iterator cut_at(const std::string& key);
  void mend_at(const std::string& key);

  Pieces pieces_{{"", {}}};
  std::size_t size_ = 0;
};

}  // namespace assent::lock
