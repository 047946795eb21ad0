#pragma once

#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/deadlock/detector.h>

namespace assent::deadlock {

/// One transaction waiting for another.
struct Edge {
  std::string_view resource;
  const LockWait* wait = nullptr;
  const Blocker* blocker = nullptr;
  /// It was going on at every moment from `since` to `until`, if there are any.
  Moment since = 0;
  Moment until = 0;
  /// It is in the report that is being answered.
  bool is_askers = false;

  const TxId& from() const { return wait->tx; }
  const TxId& to() const { return blocker->tx; }
};

/// Keeps the edges that are on a cycle or lead to one. It takes linear time, and usually leaves
/// none.
void keep_stuck(std::vector<Edge>& edges);

/// The same, and then also drops those that no cycle leads to.
void trim(std::vector<Edge>& edges);

class Graph {
 public:
  /// `edges` must outlive the graph.
  explicit Graph(const std::vector<Edge>& edges);

  /// The shortest path of at least one `usable` edge, in order; or nothing.
  std::vector<const Edge*> path(const TxId& from, const TxId& to,
                                absl::FunctionRef<bool(const Edge&)> usable) const;

 private:
  boost::unordered_flat_map<TxId, std::vector<const Edge*>> leaving_;
};

}  // namespace assent::deadlock
