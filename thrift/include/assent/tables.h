#pragma once

#include <cstddef>

namespace assent {

/// A hash table keeps the size that a burst gave it, and a few entries spread over that miss the
/// cache at every lookup. Call this before inserting, since it too moves the entries.
template <class Table>
void shrink_if_sparse(Table& table) {
  constexpr std::size_t fits_the_cache = 16'384;
  constexpr std::size_t sparse = 16;
  if (table.bucket_count() > fits_the_cache && table.size() < table.bucket_count() / sparse)
    table.rehash(fits_the_cache / 2);
}

}  // namespace assent
