#include "wait_watcher.h"

#include <algorithm>
#include <ranges>

#include <assent/logging.h>
#include <assent/rpc/codec.h>

namespace assent::keeper {
namespace {

using Wait = sql::Inspector::Wait;
using Waits = std::multimap<std::int64_t, const Wait*>;

constexpr std::chrono::seconds pause_after_failure{1};

struct Notice {
  std::vector<rpc::Activity> branches;
  std::vector<rpc::Bulletin> bulletins;
};
BOOST_DESCRIBE_STRUCT(Notice, (), (branches, bulletins))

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
  if (!branches.empty() && !std::exchange(is_watching_, true)) next_look_.soon();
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

/// An idle branch matters if it waits elsewhere, and holds what another coordinator's waits for.
bool WaitWatcher::has_cause_to_look(const Connections& own) {
  if (std::ranges::any_of(own | std::views::values, &rpc::Activity::is_running)) return true;
  const std::set<TxId> here = tended();
  return !here.empty() &&
         std::ranges::any_of(desk_.bulletins(), [&](const rpc::Bulletin& bulletin) {
           return std::ranges::any_of(bulletin.waits,
                                      [&](const LockWait& wait) { return here.contains(wait.tx); });
         });
}

void WaitWatcher::look() {
  Connections own = connections();
  is_watching_ = has_cause_to_look(own);
  if (!is_watching_) return judge({}, {}, {});

  const Notice notice{own | std::views::values | std::ranges::to<std::vector>(), desk_.bulletins()};
  auto ask = [log = desk_.log(), name = desk_.name(),
              notice = rpc::encode(notice)](sql::Inspector& database) {
    return Sight{database.exchange_notices(log, name, notice), database.waits(),
                 database.wait_interval()};
  };
  remote_.call(
      Remote::Connect::if_lost, std::move(ask),
      [this, own = std::move(own), all = neighbours_()](const Result<Sight>& sight) mutable {
        sight ? on_sight(own, std::move(all), *sight) : on_failure(sight.failure());
      });
}

void WaitWatcher::on_sight(const Connections& own, Connections all, const Sight& sight) {
  for (const std::string& bytes : sight.notices) {
    Result<Notice> notice = rpc::decode<Notice>(bytes);
    if (!notice) continue;
    for (const rpc::Activity& branch : notice->branches) all.try_emplace(branch.connection, branch);
    desk_.on_bulletins(std::move(notice->bulletins));
  }
  if (sight.waits) judge(own, all, *sight.waits);
  // Another reader may be keeping the database's answer stale, and must be got out of step with.
  const int jitter = sight.waits ? 0 : static_cast<int>(loop_.random() % 100);
  const Duration interval = sight.interval * (1 + std::ssize(sight.notices));
  next_look_.after(interval + interval * jitter / 50);
}

void WaitWatcher::on_failure(const Failure& why) {
  if (why.kind == ErrorKind::unavailable)
    return next_look_.after(Duration{pause_after_failure} / 10);
  if (std::exchange(last_complaint_, why.message) != why.message)
    logging::warn("deadlocks through \"{}\" will end only by timeout: {}", desk_.name(),
                  why.message);
  next_look_.after(pause_after_failure);
}

void WaitWatcher::judge(const Connections& own, const Connections& all,
                        const std::vector<Wait>& waits) {
  Waits by_waiter;
  for (const Wait& wait : waits) by_waiter.emplace(wait.waiter, &wait);
  refusals_.clear();

  std::vector<LockWait> report;
  for (const auto& [connection, branch] : own) {
    // Even with no blocker known, the wait gives other keepers cause to say whose connections are
    // whose.
    if (!branch.is_running() || !by_waiter.contains(connection)) continue;
    std::vector<Blocker> blockers = blockers_of(connection, by_waiter, all);
    const std::string& table = by_waiter.find(connection)->second->table;
    if (!std::ranges::contains(blockers, branch.tx, &Blocker::tx)) {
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
