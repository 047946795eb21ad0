#include "range_index.h"

namespace assent::lock {

void RangeIndex::add(Claim& claim) {
  const Range& range = *claim.range;
  const auto end = range.stop.empty() ? pieces_.end() : cut_at(range.stop);
  for (auto piece = cut_at(range.start); piece != end; ++piece) piece->second.push_back(&claim);
  ++size_;
}

void RangeIndex::remove(Claim& claim) {
  const Range& range = *claim.range;
  for (auto piece = pieces_.find(range.start);
       piece != pieces_.end() && range.reaches(piece->first); ++piece) {
    std::erase(piece->second, &claim);
  }
  mend_at(range.start);
  mend_at(range.stop);
  --size_;
}

std::span<Claim* const> RangeIndex::covering(std::string_view key) const {
  if (empty()) return {};
  return std::prev(pieces_.upper_bound(key))->second;
}

std::vector<Claim*> RangeIndex::overlapping(const Range& range) const {
  auto piece = std::prev(pieces_.upper_bound(range.start));
  std::vector<Claim*> found = piece->second;
  for (++piece; piece != pieces_.end() && range.reaches(piece->first); ++piece) {
    for (Claim* claim : piece->second) {
      if (claim->range->start == piece->first) found.push_back(claim);
    }
  }
  return found;
}

RangeIndex::Pieces::iterator RangeIndex::cut_at(const std::string& key) {
  const auto after = pieces_.upper_bound(key);
  return pieces_.try_emplace(after, key, std::prev(after)->second);
}

void RangeIndex::mend_at(const std::string& key) {
  const auto piece = pieces_.find(key);
  if (piece != pieces_.begin() && piece->second == std::prev(piece)->second) pieces_.erase(piece);
}

}  // namespace assent::lock
