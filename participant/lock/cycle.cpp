#include "cycle.h"

#include <algorithm>

#include <boost/unordered/unordered_flat_map.hpp>

namespace assent::lock {

std::vector<Edge> find_cycle(Table& table, const Owner& start) {
  boost::unordered_flat_map<const Owner*, Edge> reached_by;
  std::vector<const Owner*> frontier{&start};

  for (std::size_t next = 0; next < frontier.size() && !reached_by.contains(&start); ++next) {
    Claim* const waiting = Table::awaited_by(*frontier[next]);
    if (waiting == nullptr) continue;
    table.any_blocker(*waiting, [&](const Claim& blocker) {
      const auto [entry, is_new] = reached_by.try_emplace(blocker.owner, Edge{waiting, &blocker});
      if (is_new) frontier.push_back(blocker.owner);
      // To wait for someone as a holder is the stronger fact.
      if (entry->second.waiting == waiting && blocker.is_granted())
        entry->second.blocker = &blocker;
      return false;
    });
  }
  if (!reached_by.contains(&start)) return {};

  std::vector<Edge> cycle{reached_by[&start]};
  while (cycle.back().waiting->owner != &start) {
    cycle.push_back(reached_by[cycle.back().waiting->owner]);
  }
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace assent::lock
