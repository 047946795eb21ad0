#include "isolation.h"

#include <algorithm>

#include <fmt/ranges.h>

namespace assent::check {
namespace {

/// Why one attempt must come before another in any serial order.
struct Dependency {
  Number earlier = 0;
  std::string_view kind;
  std::string_view key;
};

class Dependencies {
 public:
  explicit Dependencies(std::size_t attempts) : before_(attempts) {}

  void add(Number earlier, Number later, std::string_view kind, std::string_view key) {
    if (earlier != later) before_[later].push_back({earlier, kind, key});
  }

  /// Each step leads to the attempt of the one before it. Empty if there is no cycle.
  std::vector<Dependency> find_cycle() const {
    const std::vector<bool> is_ordered = order();
    const auto start = std::find(is_ordered.begin(), is_ordered.end(), false);
    if (start == is_ordered.end()) return {};

    // Whatever cannot be ordered depends on something else that cannot, so this walk must close.
    std::vector<Dependency> walk;
    std::map<Number, std::ptrdiff_t> reached_at;
    auto at = static_cast<Number>(start - is_ordered.begin());
    while (reached_at.emplace(at, std::ssize(walk)).second) {
      walk.push_back(*std::ranges::find_if(
          before_[at], [&](const Dependency& step) { return !is_ordered[step.earlier]; }));
      at = walk.back().earlier;
    }
    return {walk.begin() + reached_at[at], walk.end()};
  }

 private:
  /// Which attempts can be given a place, each after all that it depends on.
  std::vector<bool> order() const {
    std::vector<std::vector<Number>> after(before_.size());
    std::vector<std::size_t> unmet(before_.size());
    std::vector<Number> ready;
    for (Number number = 0; number < before_.size(); ++number) {
      for (const Dependency& step : before_[number]) after[step.earlier].push_back(number);
      unmet[number] = before_[number].size();
      if (unmet[number] == 0) ready.push_back(number);
    }
    std::vector<bool> is_ordered(before_.size());
    while (!ready.empty()) {
      const Number number = ready.back();
      ready.pop_back();
      is_ordered[number] = true;
      for (const Number later : after[number]) {
        if (--unmet[later] == 0) ready.push_back(later);
      }
    }
    return is_ordered;
  }

  std::vector<std::vector<Dependency>> before_;
};

/// Whether the level keeps a write from coming after a read that it would have changed.
bool protects(Isolation level, const List& seen) {
  return level == Isolation::serializable || (level == Isolation::repeatable_read && !seen.empty());
}

/// What holds at every level, whether or not the reader went on to commit.
std::optional<std::string> fault_in_read(const History& history, const Attempt& reader,
                                         const List& seen, const List& list) {
  const auto [unmatched, unseen] = std::ranges::mismatch(seen, list);
  if (unmatched != seen.end()) return fmt::format("as {}, and it ended as {}", seen, list);
  for (auto number = unseen; number != list.end(); ++number) {
    const Attempt& writer = history.attempts[*number];
    if (writer.told == Outcome::committed && writer.ended < reader.began) {
      return fmt::format("without the write of {}, whose commit had already returned", writer.tx);
    }
  }
  return std::nullopt;
}

void add_reads(const History& history, Number number, const std::vector<bool>& committed,
               Dependencies& graph, std::vector<Violation>& found) {
  static const List never_written;
  const Attempt& reader = history.attempts[number];
  if (committed[number] && reader.missed_own_write) {
    found.push_back({Promise::isolation, fmt::format("{} did not see its own write", reader.tx)});
  }
  for (const auto& [key, seen] : reader.reads) {
    const auto stored = history.final_lists.find(key);
    const List& list = stored == history.final_lists.end() ? never_written : stored->second;
    if (const auto fault = fault_in_read(history, reader, seen, list)) {
      found.push_back({Promise::isolation, fmt::format("{} read {} {}", reader.tx, key, *fault)});
      continue;
    }
    if (!committed[number]) continue;
    if (!seen.empty()) graph.add(seen.back(), number, "wrote what was read", key);
    if (seen.size() < list.size() && protects(history.level, seen)) {
      graph.add(number, list[seen.size()],
                seen.empty() ? "missed a phantom" : "read what was overwritten", key);
    }
  }
}

}  // namespace

void check_isolation(const History& history, const std::vector<bool>& committed,
                     std::vector<Violation>& found) {
  Dependencies graph{history.attempts.size()};
  for (const auto& [key, list] : history.final_lists) {
    for (std::size_t next = 1; next < list.size(); ++next)
      graph.add(list[next - 1], list[next], "wrote what was overwritten", key);
  }
  for (Number reader = 0; reader < committed.size(); ++reader) {
    add_reads(history, reader, committed, graph, found);
  }

  std::vector<Dependency> cycle = graph.find_cycle();
  if (cycle.empty()) return;
  std::ranges::reverse(cycle);
  std::string evidence = "each of these came before the next, and the last before the first";
  for (const Dependency& step : cycle)
    evidence +=
        fmt::format("; {} {} at {}", history.attempts[step.earlier].tx, step.kind, step.key);
  found.push_back({Promise::isolation, evidence});
}

}  // namespace assent::check
