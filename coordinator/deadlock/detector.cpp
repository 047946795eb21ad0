#include <algorithm>
#include <set>

#include <assent/deadlock/detector.h>

#include "graph.h"

namespace assent::deadlock {
namespace {

/// A resource that has stopped reporting must not hold up the verdict on others for long.
constexpr std::chrono::seconds report_lifetime{1};
constexpr std::chrono::milliseconds urgency{100};

/// Whether there was a moment at which all of these waits were going on.
bool is_real(const std::vector<const Edge*>& cycle) {
  return std::ranges::max(cycle, {}, &Edge::since)->since <=
         std::ranges::min(cycle, {}, &Edge::until)->until;
}

Failure failure_for(const std::vector<const Edge*>& cycle) {
  std::vector<Standoff> story;
  story.reserve(cycle.size());
  for (const Edge* edge : cycle)
    story.push_back({edge->from(), edge->resource, edge->wait->lock, edge->to()});
  return deadlock_failure(story);
}

/// Admits transactions oldest first. One that closes a cycle of holders among those admitted is
/// that cycle's youngest, and no older victim breaks the cycle already. Cycles that are not yet
/// proved count here too, or the victim of a proved one might turn out to have died for nothing.
std::set<TxId> choose_victims(std::vector<Edge> edges, std::string_view resource,
                              std::vector<rpc::Ruling>& rulings) {
  std::erase_if(edges, [](const Edge& edge) { return !edge.blocker->holds; });
  trim(edges);
  std::set<std::pair<rpc::microseconds, TxId>> by_age;
  for (const Edge& edge : edges) by_age.emplace(edge.wait->born, edge.from());

  const Graph graph{edges};
  std::set<TxId> admitted;
  std::set<TxId> victims;
  for (const auto& [born, tx] : by_age) {
    if (victims.contains(tx) || !admitted.insert(tx).second) continue;
    const auto cycle =
        graph.path(tx, tx, [&](const Edge& edge) { return admitted.contains(edge.to()); });
    if (cycle.empty()) continue;
    admitted.erase(tx);
    victims.insert(tx);
    if (cycle.front()->resource == resource && is_real(cycle))
      rulings.push_back({cycle.front()->wait->ticket, failure_for(cycle)});
  }
  return victims;
}

/// When a deadlock is broken, those stuck in it who hold up others must be served first. Otherwise
/// each freed lock goes to a newcomer, who takes the victim's place, and almost nothing finishes.
/// This harms no one if the cycle was never real, so it is done before the cycle is believed.
void clear_the_way(const std::vector<Edge>& stuck, std::string_view resource,
                   std::vector<rpc::Ruling>& rulings) {
  std::set<TxId> holding_up;
  for (const Edge& edge : stuck) {
    if (edge.blocker->holds) holding_up.insert(edge.to());
  }
  for (const Edge& edge : stuck) {
    if (edge.resource == resource && !edge.blocker->holds && holding_up.erase(edge.from()) > 0) {
      rulings.push_back({edge.wait->ticket, std::nullopt});
    }
  }
}

/// Any cycle that is left has someone in it who is only waiting their turn, and can go ahead.
void reorder_a_line(std::vector<Edge> edges, std::string_view resource,
                    std::vector<rpc::Ruling>& rulings) {
  // From the back of the line, since that one is most likely to be the cycle's own member.
  std::ranges::reverse(edges);
  const Graph graph{edges};
  for (const Edge& edge : edges) {
    if (edge.resource != resource || edge.blocker->holds) continue;
    if (graph.path(edge.to(), edge.from(), [](const Edge&) { return true; }).empty()) continue;
    return rulings.push_back({edge.wait->ticket, std::nullopt});
  }
}

}  // namespace

rpc::Rulings Detector::on_report(const std::string& resource, std::vector<LockWait> waits,
                                 Instant now,
                                 absl::FunctionRef<bool(const TxId&)> is_past_waiting) {
  replace(reports_[resource], std::move(waits), now);
  std::erase_if(reports_, [&](const auto& entry) {
    return entry.second.waits.empty() || now - entry.second.received > report_lifetime;
  });

  std::vector<Edge> edges = all_edges();
  std::erase_if(edges, [&](const Edge& edge) { return is_past_waiting(edge.from()); });
  keep_stuck(edges);
  if (edges.empty()) return {.is_urgent = now < urgent_until_};
  urgent_until_ = now + urgency;

  std::vector<rpc::Ruling> rulings;
  clear_the_way(edges, resource, rulings);
  trim(edges);
  const std::set<TxId> victims = choose_victims(edges, resource, rulings);
  std::erase_if(edges, [&](const Edge& edge) { return victims.contains(edge.from()); });
  trim(edges);
  reorder_a_line(std::move(edges), resource, rulings);
  return {std::move(rulings), true};
}

void Detector::for_each_wait(
    Instant now,
    absl::FunctionRef<void(const std::string&, const LockWait&, Instant)> visit) const {
  for (const auto& [resource, report] : reports_) {
    if (now - report.received > report_lifetime) continue;
    for (const LockWait& wait : report.waits) visit(resource, wait, report.began.at(wait.ticket));
  }
}

std::vector<Edge> Detector::all_edges() const {
  std::vector<Edge> edges;
  for (const auto& [name, report] : reports_) {
    for (const LockWait& wait : report.waits) {
      for (const Blocker& blocker : wait.blockers) {
        const Moment since = report.first_reported.at({wait.ticket, blocker.ticket});
        edges.push_back({name, &wait, &blocker, since, report.made_after});
      }
    }
  }
  return edges;
}

void Detector::replace(Report& report, std::vector<LockWait> waits, Instant now) {
  Report next{.waits = std::move(waits),
              .made_after = report.arrived,
              .arrived = ++moment_,
              .received = now};
  for (const LockWait& wait : next.waits) {
    const auto known = report.began.find(wait.ticket);
    next.began[wait.ticket] = known == report.began.end() ? now : known->second;
    for (const Blocker& blocker : wait.blockers) {
      const std::pair tickets{wait.ticket, blocker.ticket};
      const auto earlier = report.first_reported.find(tickets);
      next.first_reported[tickets] =
          earlier == report.first_reported.end() ? moment_ : earlier->second;
    }
  }
  report = std::move(next);
}

}  // namespace assent::deadlock
