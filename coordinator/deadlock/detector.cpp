#include <algorithm>
#include <set>

#include <assent/deadlock/detector.h>
#include <assent/limits.h>

#include "graph.h"

namespace assent::deadlock {
namespace {

/// A resource that has stopped reporting must not hold up the verdict on others for long.
constexpr std::chrono::seconds report_lifetime{1};
/// So that a bulletin which is still going round is not taken for news.
constexpr std::chrono::seconds report_memory{10};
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
std::set<TxId> choose_victims(std::vector<Edge> edges, std::vector<rpc::Ruling>& rulings) {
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
    if (cycle.front()->is_askers && is_real(cycle))
      rulings.push_back({cycle.front()->wait->ticket, failure_for(cycle)});
  }
  return victims;
}

/// When a deadlock is broken, those stuck in it who hold up others must be served first. Otherwise
/// each freed lock goes to a newcomer, who takes the victim's place, and almost nothing finishes.
/// This harms no one if the cycle was never real, so it is done before the cycle is believed.
void clear_the_way(const std::vector<Edge>& stuck, std::vector<rpc::Ruling>& rulings) {
  std::set<TxId> holding_up;
  for (const Edge& edge : stuck) {
    if (edge.blocker->holds) holding_up.insert(edge.to());
  }
  for (const Edge& edge : stuck) {
    if (edge.is_askers && !edge.blocker->holds && holding_up.erase(edge.from()) > 0) {
      rulings.push_back({edge.wait->ticket, std::nullopt});
    }
  }
}

/// Any cycle that is left has someone in it who is only waiting their turn, and can go ahead.
void reorder_a_line(std::vector<Edge> edges, std::vector<rpc::Ruling>& rulings) {
  // From the back of the line, since that one is most likely to be the cycle's own member.
  std::ranges::reverse(edges);
  const Graph graph{edges};
  for (const Edge& edge : edges) {
    if (!edge.is_askers || edge.blocker->holds) continue;
    if (graph.path(edge.to(), edge.from(), [](const Edge&) { return true; }).empty()) continue;
    return rulings.push_back({edge.wait->ticket, std::nullopt});
  }
}

}  // namespace

bool Detector::Report::is_fresh(Instant now) const {
  return now - received <= report_lifetime;
}

rpc::Rulings Detector::on_report(const std::string& resource, std::vector<LockWait> waits,
                                 Instant now, IsPastWaiting is_past_waiting) {
  std::erase_if(reports_,
                [&](const auto& entry) { return now - entry.second.received > report_memory; });
  const Source asker{identity_, resource};
  Report& report = reports_[asker];
  replace(report, std::move(waits), now);
  report.arrived = moment_;
  report.made_after = std::exchange(report.answered_at, readings());

  std::vector<Edge> edges = all_edges(asker, now);
  std::erase_if(edges, [&](const Edge& edge) { return is_past_waiting(edge.from()); });
  keep_stuck(edges);
  if (edges.empty()) return {.is_urgent = now < urgent_until_};
  urgent_until_ = now + urgency;

  std::vector<rpc::Ruling> rulings;
  clear_the_way(edges, rulings);
  trim(edges);
  const std::set<TxId> victims = choose_victims(edges, rulings);
  std::erase_if(edges, [&](const Edge& edge) { return victims.contains(edge.from()); });
  trim(edges);
  reorder_a_line(std::move(edges), rulings);
  return {std::move(rulings), true};
}

std::vector<rpc::Bulletin> Detector::bulletins(Instant now, IsPastWaiting is_past_waiting) const {
  std::vector<rpc::Bulletin> all;
  std::size_t blockers = 0;
  for (const auto& [source, report] : reports_) {
    if (!report.is_fresh(now)) continue;
    all.push_back({source.second, {source.first, report.arrived}, report.made_after});
    for (const LockWait& wait : report.waits) {
      blockers += wait.blockers.size();
      if (blockers <= limits::relayed_blockers && !is_past_waiting(wait.tx))
        all.back().waits.push_back(wait);
    }
  }
  return all;
}

void Detector::on_bulletins(std::vector<rpc::Bulletin> bulletins, Instant now) {
  for (rpc::Bulletin& bulletin : bulletins) {
    if (bulletin.arrived.detector == identity_) continue;
    Report& report = reports_[{bulletin.arrived.detector, bulletin.resource}];
    if (bulletin.arrived.moment <= report.arrived) continue;
    replace(report, std::move(bulletin.waits), now);
    report.arrived = bulletin.arrived.moment;
    report.made_after = std::move(bulletin.made_after);
  }
}

void Detector::for_each_wait(
    Instant now,
    absl::FunctionRef<void(const std::string&, const LockWait&, Instant)> visit) const {
  for (const auto& [source, report] : reports_) {
    if (source.first != identity_ || !report.is_fresh(now)) continue;
    for (const LockWait& wait : report.waits)
      visit(source.second, wait, report.began.at(wait.ticket));
  }
}

/// The latest moment that it knows each detector to have reached.
std::vector<rpc::Reading> Detector::readings() const {
  std::vector<rpc::Reading> all;
  for (const auto& [source, report] : reports_) {
    if (all.empty() || all.back().detector != source.first) all.push_back({source.first});
    all.back().moment = std::max(all.back().moment, report.arrived);
  }
  return all;
}

std::vector<Edge> Detector::all_edges(const Source& asker, Instant now) const {
  std::vector<Edge> edges;
  for (const auto& [source, report] : reports_) {
    if (!report.is_fresh(now)) continue;
    const auto own = std::ranges::find(report.made_after, identity_, &rpc::Reading::detector);
    const Moment until = own == report.made_after.end() ? 0 : own->moment;
    for (const LockWait& wait : report.waits) {
      for (const Blocker& blocker : wait.blockers) {
        const Moment since = report.first_reported.at({wait.ticket, blocker.ticket});
        edges.push_back({source.second, &wait, &blocker, since, until, source == asker});
      }
    }
  }
  return edges;
}

void Detector::replace(Report& report, std::vector<LockWait> waits, Instant now) {
  ++moment_;
  const auto began = std::exchange(report.began, {});
  const auto first_reported = std::exchange(report.first_reported, {});
  report.waits = std::move(waits);
  report.received = now;
  for (const LockWait& wait : report.waits) {
    const auto known = began.find(wait.ticket);
    report.began[wait.ticket] = known == began.end() ? now : known->second;
    for (const Blocker& blocker : wait.blockers) {
      const std::pair tickets{wait.ticket, blocker.ticket};
      const auto earlier = first_reported.find(tickets);
      report.first_reported[tickets] = earlier == first_reported.end() ? moment_ : earlier->second;
    }
  }
}

}  // namespace assent::deadlock
