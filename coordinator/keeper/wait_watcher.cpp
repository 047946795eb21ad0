#include "wait_watcher.h"

#include <algorithm>

#include <assent/logging.h>

namespace assent::keeper {
namespace {

using Wait = sql::Inspector::Wait;
using Waits = std::multimap<std::int64_t, const Wait*>;

constexpr std::chrono::seconds pause_after_failure{1};

bool is_running(const rpc::Activity& branch) {
  return branch.statement != Ticket{};
}

/// The transactions that a connection waits for, also by way of connections that are not Assent's.
std::vector<Blocker> blockers_of(std::int64_t waiter, const Waits& waits,
                                 const std::map<std::int64_t, rpc::Activity>& known) {
  std::vector<Blocker> blockers;
  std::set<std::int64_t> seen{waiter};
  for (std::vector<std::int64_t> open{waiter}; !open.empty();) {
    const auto [first, last] = waits.equal_range(open.back());
    open.pop_back();
    for (auto wait = first; wait != last; ++wait) {
      if (const auto* prepared = std::get_if<TxId>(&wait->second->blocker)) {
        blockers.push_back({*prepared, static_cast<Ticket>(hash_value(*prepared)), true});
        continue;
      }
      const std::int64_t connection = std::get<std::int64_t>(wait->second->blocker);
      if (!seen.insert(connection).second) continue;
      const auto branch = known.find(connection);
      if (branch == known.end()) {
        open.push_back(connection);
      } else {
        blockers.push_back(
            {branch->second.tx, static_cast<Ticket>(hash_value(branch->second.tx)), true});
      }
    }
  }
  return blockers;
}

}  // namespace

WaitWatcher::WaitWatcher(io::Loop& loop, commit::Desk& desk, const sql::Source& source,
                         Neighbours neighbours)
    : loop_{loop},
      desk_{desk},
      neighbours_{std::move(neighbours)},
      next_look_{loop, [this] { look(); }},
      remote_{loop, source.driver} {}

rpc::Rulings WaitWatcher::on_report(SessionId deputy, std::vector<rpc::Activity> branches) {
  rpc::Rulings answer;
  for (const rpc::Activity& branch : branches) {
    if (auto refusal = refusals_.extract(branch.statement))
      answer.rulings.push_back({branch.statement, std::move(refusal.mapped())});
  }
  if (std::ranges::any_of(branches, is_running) && !std::exchange(is_watching_, true))
    next_look_.soon();
  reports_[deputy] = {std::move(branches), loop_.now()};
  return answer;
}

std::set<TxId> WaitWatcher::tended() {
  std::set<TxId> all;
  for (const auto& [connection, branch] : connections()) all.insert(branch.tx);
  return all;
}

WaitWatcher::Connections WaitWatcher::connections() {
  std::erase_if(reports_, [&](const auto& entry) {
    return loop_.now() - entry.second.received > longest_silence;
  });
  Connections all;
  for (const auto& [deputy, report] : reports_) {
    for (const rpc::Activity& branch : report.branches) all[branch.connection] = branch;
  }
  return all;
}

void WaitWatcher::look() {
  Connections known = connections();
  is_watching_ =
      std::ranges::any_of(known, [](const auto& entry) { return is_running(entry.second); });
  if (!is_watching_) return judge({}, {}, {});

  const auto ask = [](sql::Inspector& database) {
    return std::pair{database.waits(), database.wait_interval()};
  };
  remote_.call(
      Remote::Connect::if_lost, ask,
      [this, known = std::move(known), all = neighbours_()](const auto& answer) {
        if (!answer) {
          const Failure& why = answer.failure();
          if (why.kind != ErrorKind::unavailable &&
              std::exchange(last_complaint_, why.message) != why.message)
            logging::warn("deadlocks through \"{}\" will end only by timeout: {}", desk_.name(),
                          why.message);
          return next_look_.after(why.kind == ErrorKind::unavailable
                                      ? Duration{pause_after_failure} / 10
                                      : pause_after_failure);
        }
        const auto& [waits, interval] = *answer;
        if (waits) judge(known, all, *waits);
        // Another reader may be keeping the database's answer stale, and must be got out of step
        // with.
        next_look_.after(waits ? interval
                               : interval + interval * static_cast<int>(loop_.random() % 100) / 50);
      });
}

void WaitWatcher::judge(const Connections& own, const Connections& all,
                        const std::vector<Wait>& waits) {
  Waits by_waiter;
  for (const Wait& wait : waits) by_waiter.emplace(wait.waiter, &wait);
  refusals_.clear();

  std::vector<LockWait> report;
  for (const auto& [connection, branch] : own) {
    if (!is_running(branch)) continue;
    std::vector<Blocker> blockers = blockers_of(connection, by_waiter, all);
    if (blockers.empty()) continue;
    const std::string& table = by_waiter.find(connection)->second->table;
    if (std::ranges::count(blockers, branch.tx, &Blocker::tx) == 0) {
      report.push_back({branch.tx, branch.born, branch.statement, {table}, std::move(blockers)});
      continue;
    }
    refusals_[branch.statement] =
        fail(ErrorKind::invalid,
             "it waits in \"{}\" for a lock on {} that it holds itself, through another process "
             "or handle; do all of its work on those rows through one",
             desk_.name(), text::quoted(table));
  }
  for (rpc::Ruling& ruling : desk_.rule_on(std::move(report)).rulings) {
    if (ruling.refusal) refusals_[ruling.wait] = std::move(*ruling.refusal);
  }
}

}  // namespace assent::keeper
