#include <algorithm>
#include <ranges>

#include <assent/commit/survey.h>

namespace assent::commit {
namespace {

ParticipantKind kind_of(const Directory::Entry& entry) {
  if (entry.is_keeper) return ParticipantKind::database;
  if (entry.name.starts_with(rpc::reserved_prefix)) return ParticipantKind::built_in;
  return entry.stored.is_store ? ParticipantKind::store : ParticipantKind::resource;
}

}  // namespace

Survey::Survey(Coordinator& coordinator, const std::vector<TxSummary>& working)
    : coordinator_{coordinator}, now_{coordinator.loop_.now()} {
  for (const TxSummary& seen : working) note_working(seen);
  coordinator_.deadlocks_.for_each_wait(
      now_, [this](const std::string& resource, const LockWait& reported, Instant since) {
        const Wait& wait = waits_.emplace_back(rpc::describe(resource, reported));
        places_.emplace(wait.tx, waits_.size() - 1);
        note_working({wait.tx, Phase::open, age_of(since), {resource}});
        for (const TxId& blocker : wait.blockers)
          note_working({blocker, Phase::open, age_of(since), {resource}});
      });
}

void Survey::note_working(const TxSummary& seen) {
  const auto [entry, is_new] = working_.try_emplace(seen.tx, seen);
  TxSummary& known = entry->second;
  known.age = std::max(known.age, seen.age);
  if (!std::ranges::contains(known.participants, seen.participants.front()))
    known.participants.push_back(seen.participants.front());
}

std::vector<TxSummary> Survey::list(const rpc::ListTransactions& call) const {
  std::vector<TxId> ids = coordinator_.ids_in_progress();
  ids.append_range(coordinator_.foreign_ | std::views::keys);
  ids.append_range(coordinator_.heuristics_.all() | std::views::keys);
  if (call.with_work) ids.append_range(working_ | std::views::keys);
  return rpc::page_of(std::move(ids), call.after, [this](const TxId& id) {
    TxSummary summary = summarize(id).value();
    for (auto [place, end] = places_.equal_range(id); place != end; ++place)
      summary.waits.push_back(waits_[place->second]);
    return summary;
  });
}

TxDetail Survey::show(const TxId& id) const {
  const rpc::Verdict verdict = coordinator_.verdict_of(id);
  TxDetail detail{.outcome = verdict.outcome,
                  .cause = verdict.cause.value_or(Failure{}).message,
                  .unfinished = summarize(id)};
  if (const auto* const tx = coordinator_.find(id)) {
    for (const Protocol::Party& party : tx->protocol.parties())
      detail.parties.push_back(
          {party.who->name, party.standing, Directory::is_connected(*party.who)});
  }
  rpc::add_waits(detail, id, waits_);
  return detail;
}

void Survey::add_to(Status& status) const {
  coordinator_.tally_.add_to(status);
  status.epoch = coordinator_.ledger_.epoch();
  status.heuristic = std::ssize(coordinator_.heuristics_.all());
  status.in_doubt = std::ssize(coordinator_.foreign_);
  status.unfinished = status.in_doubt + std::ssize(coordinator_.transactions_);
  for (const auto& [id, foreign] : coordinator_.foreign_)
    status.oldest = std::max(status.oldest, age_of(foreign.reported));
  for (const auto& [id, summary] : working_) {
    if (coordinator_.find(id) == nullptr && !coordinator_.foreign_.contains(id))
      ++status.unfinished;
    status.oldest = std::max(status.oldest, summary.age);
  }

  std::map<std::string_view, std::int64_t> awaited;
  for (const auto& [id, tx] : coordinator_.transactions_) {
    bool lacks_someone = false;
    for (const Protocol::Party& party : tx->protocol.parties()) {
      if (!tx->protocol.is_awaited(party)) continue;
      ++awaited[party.who->name];
      lacks_someone = lacks_someone || !Directory::is_connected(*party.who);
    }
    // One that is still voting will time out.
    if (lacks_someone && tx->protocol.phase() != Phase::voting) ++status.in_doubt;
    status.oldest = std::max(status.oldest, age_of(tx->arrived));
  }

  for (const Directory::Entry* entry : coordinator_.directory_.all()) {
    status.participants.push_back({entry->name, kind_of(*entry), Directory::is_connected(*entry),
                                   entry->address.value_or(""), awaited[entry->name]});
  }
  std::copy_n(waits_.begin(), std::min(waits_.size(), rpc::most_waits_shown),
              std::back_inserter(status.waits));
}

std::optional<TxSummary> Survey::summarize(const TxId& id) const {
  const auto& heuristics = coordinator_.heuristics_.all();
  if (const auto found = heuristics.find(id); found != heuristics.end()) {
    const Heuristics::Damage& damage = found->second;
    return TxSummary{id, Phase::heuristic, age_of(damage.noticed), damage.resources, {},
                     {}, damage.trace};
  }
  if (const auto* const tx = coordinator_.find(id)) return summarize(*tx);
  if (const auto found = coordinator_.foreign_.find(id); found != coordinator_.foreign_.end()) {
    const auto& [reported, participants] = found->second;
    return TxSummary{
        id, Phase::foreign, age_of(reported), {participants.begin(), participants.end()}};
  }
  const auto found = working_.find(id);
  return found == working_.end() ? std::nullopt : std::optional{found->second};
}

TxSummary Survey::summarize(const Coordinator::Transaction& tx) const {
  TxSummary summary{.tx = tx.id,
                    .phase = tx.protocol.phase(),
                    .age = age_of(tx.arrived),
                    .trace = traceparent_of(tx.trace)};
  for (const Protocol::Party& party : tx.protocol.parties()) {
    summary.participants.push_back(party.who->name);
    if (tx.protocol.is_awaited(party)) summary.waiting_for.push_back(party.who->name);
  }
  std::ranges::sort(summary.participants);
  std::ranges::sort(summary.waiting_for);
  return summary;
}

rpc::milliseconds Survey::age_of(Instant since) const {
  return std::chrono::floor<rpc::milliseconds>(now_ - since);
}

}  // namespace assent::commit
