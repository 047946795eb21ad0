#pragma once

#include <cstddef>
#include <deque>

#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/ids.h>
#include <assent/result.h>

namespace assent::rpc {

/// Why the latest transactions to abort did so, for requests that arrive after the fact. It is
/// bounded, so nothing may depend on it for safety.
class RecentAborts {
 public:
  /// Keeps the first cause given for a transaction.
  void add(const TxId& tx, const Failure& cause) {
    if (!causes_.try_emplace(tx, cause).second) return;
    order_.push_back(tx);
    bytes_ += entry_bytes + cause.message.size();
    while (bytes_ > most_bytes) {
      const auto oldest = causes_.find(order_.front());
      bytes_ -= entry_bytes + oldest->second.message.size();
      causes_.erase(oldest);
      order_.pop_front();
    }
  }

  const Failure* find(const TxId& tx) const {
    const auto found = causes_.find(tx);
    return found == causes_.end() ? nullptr : &found->second;
  }

 private:
  static constexpr std::size_t entry_bytes = 128;
  static constexpr std::size_t most_bytes = 8'000'000;

  boost::unordered_flat_map<TxId, Failure> causes_;
  std::deque<TxId> order_;
  std::size_t bytes_ = 0;
};

}  // namespace assent::rpc
