#include "graph.h"

#include <algorithm>

namespace assent::deadlock {
namespace {

using End = const TxId& (Edge::*)() const;

/// Keeps the edges from whose `far` end one can go on for ever, entering each next edge at `near`.
void drop_dead_ends(std::vector<Edge>& edges, End near, End far) {
  struct Node {
    std::size_t ways_on = 0;
    std::vector<const Edge*> arriving;
  };
  boost::unordered_flat_map<TxId, Node> nodes;
  for (const Edge& edge : edges) {
    ++nodes[(edge.*near)()].ways_on;
    nodes[(edge.*far)()].arriving.push_back(&edge);
  }
  std::vector<const Node*> dead;
  for (const auto& [tx, node] : nodes) {
    if (node.ways_on == 0) dead.push_back(&node);
  }
  while (!dead.empty()) {
    const Node* const end = dead.back();
    dead.pop_back();
    for (const Edge* edge : end->arriving) {
      Node& before = nodes.at((edge->*near)());
      if (--before.ways_on == 0) dead.push_back(&before);
    }
  }
  std::erase_if(edges, [&](const Edge& edge) { return nodes.at((edge.*far)()).ways_on == 0; });
}

}  // namespace

void keep_stuck(std::vector<Edge>& edges) {
  drop_dead_ends(edges, &Edge::from, &Edge::to);
}

void trim(std::vector<Edge>& edges) {
  keep_stuck(edges);
  drop_dead_ends(edges, &Edge::to, &Edge::from);
}

Graph::Graph(const std::vector<Edge>& edges) {
  for (const Edge& edge : edges) leaving_[edge.from()].push_back(&edge);
}

std::vector<const Edge*> Graph::path(const TxId& from, const TxId& to,
                                     absl::FunctionRef<bool(const Edge&)> usable) const {
  boost::unordered_flat_map<TxId, const Edge*> reached_by;
  std::vector<TxId> frontier{from};
  for (std::size_t next = 0; next < frontier.size() && !reached_by.contains(to); ++next) {
    const auto leaving = leaving_.find(frontier[next]);
    if (leaving == leaving_.end()) continue;
    for (const Edge* edge : leaving->second) {
      if (usable(*edge) && reached_by.try_emplace(edge->to(), edge).second)
        frontier.push_back(edge->to());
    }
  }
  if (!reached_by.contains(to)) return {};

  std::vector<const Edge*> path{reached_by.at(to)};
  while (path.back()->from() != from) path.push_back(reached_by.at(path.back()->from()));
  std::ranges::reverse(path);
  return path;
}

}  // namespace assent::deadlock
