#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <memory>

#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/ids.h>
#include <assent/result.h>

namespace assent::rpc {

/// Why the latest transactions to abort did so, for requests that arrive after the fact. It is
/// bounded, so nothing may depend on it for safety.
///
/// Under overload, long runs of a client's transactions abort for one cause, and each must cost
/// little. So neighbouring ids share a page, and a cause that repeats is kept once.
class RecentAborts {
 public:
  /// Keeps the first cause given for a transaction.
  void add(const TxId& tx, const Failure& cause);

  const Failure* find(const TxId& tx) const;

 private:
  static constexpr std::size_t page_entries = 16;

  struct Page {
    std::array<std::shared_ptr<const Failure>, page_entries> causes;
    std::size_t bytes = 0;
  };

  static std::size_t place_of(const TxId& tx);
  static TxId first_of_page(TxId tx);

  boost::unordered_flat_map<TxId, std::unique_ptr<Page>> pages_;
  /// Oldest first.
  std::deque<TxId> order_;
  std::shared_ptr<const Failure> last_cause_;
  std::size_t bytes_ = 0;
};

}  // namespace assent::rpc
