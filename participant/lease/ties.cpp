#include <assent/lease/ties.h>
#include <assent/wal/stored.h>

namespace assent::lease {
namespace {

using host::Branch;

constexpr std::string_view topic = "l";

struct Tie {
  Tenure tenure;
  bool locks = false;
  bool unlocks = false;

  Table::Pin pin() const { return unlocks ? Table::Pin::unlocking : Table::Pin::holding; }
};
BOOST_DESCRIBE_STRUCT(Tie, (), (tenure, locks, unlocks))

/// A prepared branch. The decision comes later in the same log, so one sync serves for both.
struct TieRecord {
  TxId tx;
  std::vector<Tie> ties;
};
BOOST_DESCRIBE_STRUCT(TieRecord, (), (tx, ties))

}  // namespace

struct Ties::Draft final : host::Workspace {
  /// By token.
  std::map<std::int64_t, Tie> ties;
  std::list<Table::Waiter> waiters;
  std::optional<wal::RecordId> record;
};

void Ties::tie(Branch& branch, const Tenure& tenure, Effect effect) {
  Tie& tie = draft_of(branch).ties.try_emplace(tenure.token, Tie{tenure}).first->second;
  if (effect == Effect::lock && !std::exchange(tie.locks, true)) table_.back(tenure);
  if (effect != Effect::none) tie.unlocks = effect == Effect::unlock;
}

std::list<Table::Waiter>& Ties::waiters_of(Branch& branch) {
  return draft_of(branch).waiters;
}

host::Backend::Traits Ties::traits() const {
  return {.hides_gap = true,
          .is_sealed = true,
          .levels = {all_levels.begin(), all_levels.end()},
          .commits_last = true};
}

void Ties::recover(host::Host& host) {
  host_ = &host;
  for (const wal::Record& stored : log_.take_recovered(topic)) {
    const auto record = wal::read_stored<TieRecord>(stored.body);
    Draft& draft = draft_of(host.restore(record.tx, Branch::State::prepared));
    draft.record = stored.id;
    for (const Tie& tie : record.ties) {
      draft.ties.emplace(tie.tenure.token, tie);
      table_.pin(tie.tenure, tie.pin());
      if (tie.locks) table_.back(tie.tenure);
    }
  }
  table_.drop_unbacked();
}

void Ties::prepare(Branch& branch) {
  Draft& draft = draft_of(branch);
  if (!draft.waiters.empty())
    return host_->on_vote(
        branch, Failure{ErrorKind::invalid, "the commit began while it waited for a lease"});
  if (draft.ties.empty()) return host_->on_vote(branch, Vote::read_only);

  TieRecord record{branch.tx()};
  for (const auto& [token, tie] : draft.ties) {
    if (const auto held = table_.check(tie.tenure); !held)
      return host_->on_vote(branch, held.failure());
    record.ties.push_back(tie);
  }
  for (const Tie& tie : record.ties) table_.pin(tie.tenure, tie.pin());
  draft.record = log_.append(topic, rpc::encode(record));
  host_->on_vote(branch, Vote::yes);
}

void Ties::commit(Branch& branch) {
  Draft& draft = draft_of(branch);
  for (const auto& [token, tie] : draft.ties) {
    if (tie.unlocks) {
      std::ignore = table_.release(tie.tenure);
    } else if (tie.locks) {
      table_.confirm(tie.tenure);
    }
  }
  let_go(draft);
  log_.when_durable([this, &branch] { host_->on_finished(branch); });
}

void Ties::abort(Branch& branch) {
  Draft& draft = draft_of(branch);
  while (!draft.waiters.empty()) draft.waiters.front().refuse(host_->why_gone(branch.tx()));
  let_go(draft);
  host_->on_finished(branch);
}

Ties::Draft& Ties::draft_of(Branch& branch) {
  if (!branch.workspace) branch.workspace = std::make_unique<Draft>();
  return static_cast<Draft&>(*branch.workspace);
}

void Ties::let_go(Draft& draft) {
  if (draft.record) log_.release(*draft.record);
  for (const auto& [token, tie] : draft.ties) {
    if (tie.locks) table_.stop_backing(tie.tenure);
    if (draft.record) table_.unpin(tie.tenure.key, tie.pin());
  }
}

}  // namespace assent::lease
