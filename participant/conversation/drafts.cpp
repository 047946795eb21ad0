#include "drafts.h"

#include <algorithm>

#include <assent/wal/stored.h>

namespace assent::conversation {
namespace {

using host::Branch;

constexpr std::string_view topic = "q";

void note(Draft& draft, const Queue& queue) {
  if (!std::ranges::contains(draft.queues, &queue)) draft.queues.push_back(&queue);
}

bool could_ever_fit(const Draft& draft, const Plan::Sent& next, const Queue::Row& limit) {
  std::int64_t messages = 1;
  std::int64_t bytes = std::ssize(next.body);
  for (const Plan::Sent& sent : draft.plan.sent) {
    if (sent.target != next.target) continue;
    ++messages;
    bytes += std::ssize(sent.body);
  }
  return messages <= limit.max_messages && bytes <= limit.max_bytes;
}

}  // namespace

Draft& Draft::of(Branch& branch) {
  if (!branch.workspace) branch.workspace = std::make_unique<Draft>();
  return static_cast<Draft&>(*branch.workspace);
}

void Drafts::hold(Branch& branch, Group& group) {
  if (group.holder == &branch) return;
  Draft& draft = Draft::of(branch);
  group.holder = &branch;
  group.pending = {};
  group.reserved_for.reset();
  draft.held.push_back(&group);
  note(draft, group.queue);
  groups_.update(group);
}

Result<> Drafts::charge(Draft& draft, std::size_t bytes) {
  draft.bytes += bytes + limits::step_overhead;
  bytes_ += bytes + limits::step_overhead;
  if (draft.bytes > limits::transaction_bytes)
    return fail(ErrorKind::invalid,
                "its work on conversations is over the limit of {} MiB; split it",
                limits::transaction_bytes / limits::mib);
  if (bytes_ > shelf_.log().most_uncommitted_bytes())
    return fail(ErrorKind::overloaded,
                "the queues are at their limit of {} MiB of uncommitted work",
                shelf_.log().most_uncommitted_bytes() / limits::mib);
  return {};
}

Result<> Drafts::add(Draft& draft, Plan::Sent sent) {
  const Queue& target = shelf_.queue(sent.target);
  const Queue::Row& row = target.row;
  // Or full queues that feed each other could never drain.
  const double allowed = draft.is_relieving ? 2 : 1;
  if (target.fullness(1, sent.body.size()) > allowed) {
    if (!could_ever_fit(draft, sent, row))
      return fail(
          ErrorKind::invalid,
          "what it sends can never fit the queue \"{}\", which holds {} messages or {} bytes",
          target.name, row.max_messages, row.max_bytes);
    return fail(ErrorKind::overloaded,
                "the queue \"{}\" is full, at its limit of {} messages or {} bytes; is anything "
                "receiving from it?",
                target.name, row.max_messages, row.max_bytes);
  }
  promise(draft, draft.plan.sent.emplace_back(std::move(sent)), 1);
  return {};
}

void Drafts::add(Draft& draft, Plan::Begun begun) {
  uncommitted_[begun.dialog] = {begun.queue, begun.group};
  draft.ends[begun.dialog].begun = draft.plan.begun.size();
  draft.plan.begun.push_back(std::move(begun));
}

void Drafts::promise(Draft& draft, const Plan::Sent& sent, int sign) {
  Queue& target = shelf_.queue(sent.target);
  target.promised_messages += sign;
  target.promised_bytes += sign * std::ssize(sent.body);
  note(draft, target);
}

const Plan::Locked* Drafts::uncommitted(DialogId dialog) const {
  const auto found = uncommitted_.find(dialog);
  return found == uncommitted_.end() ? nullptr : &found->second;
}

bool Drafts::is_committing(const Queue& queue, std::uint64_t turn) const {
  for (auto draft = prepared_.begin(); draft != prepared_.end() && draft->turn <= turn; ++draft) {
    // The end of a dialog goes to a queue that the draft need not know.
    if (!draft->plan.ended.empty() || std::ranges::contains(draft->queues, &queue)) return true;
  }
  return false;
}

host::Backend::Traits Drafts::traits() const {
  return {.hides_gap = true,
          .is_sealed = true,
          .levels = {all_levels.begin(), all_levels.end()},
          .commits_last = true,
          .escalation = Escalation::never()};
}

void Drafts::recover(host::Host& host) {
  host_ = &host;
  for (const wal::Record& stored : shelf_.log().take_recovered(topic)) {
    auto plan = wal::read_stored<Plan>(stored.body);
    Branch& branch = host.restore(plan.tx, Branch::State::prepared);
    Draft& draft = Draft::of(branch);
    draft.plan = std::move(plan);
    for (const Plan::Locked& locked : draft.plan.locked) {
      Group& group = groups_.get(shelf_.queue(locked.queue), locked.group);
      wal::check_stored(host.locks().restore(branch.locks, {group.name()}),
                        "two prepared transactions have one group");
      hold(branch, group);
    }
    for (const Plan::Begun& begun : draft.plan.begun)
      uncommitted_[begun.dialog] = {begun.queue, begun.group};
    for (const Plan::Sent& sent : draft.plan.sent) promise(draft, sent, 1);
    note_prepared(draft, stored.id);
  }
}

/// A group's lock guards whatever else the transaction does, so it is kept to the end even if
/// nothing here has changed. The decision comes later in the same log, so one sync serves for both.
void Drafts::prepare(Branch& branch) {
  if (on_stop_(branch))
    return host_->on_vote(
        branch, Failure{ErrorKind::invalid, "the commit began while it waited to receive"});
  Draft& draft = Draft::of(branch);
  if (draft.held.empty()) {
    withdraw(draft);
    return shelf_.log().confirm([this, &branch] { host_->on_vote(branch, Vote::read_only); });
  }
  draft.plan.tx = branch.tx();
  for (const Group* group : draft.held) draft.plan.locked.push_back({group->queue.name, group->id});
  note_prepared(draft, shelf_.log().append(topic, rpc::encode(draft.plan)));
  host_->on_vote(branch, Vote::yes);
}

void Drafts::note_prepared(Draft& draft, wal::RecordId record) {
  draft.record = record;
  draft.turn = ++last_turn_;
  prepared_.push_back(draft);
}

void Drafts::commit(Branch& branch) {
  Draft& draft = Draft::of(branch);
  withdraw(draft);
  broker_.apply(std::move(draft.plan));
  shelf_.log().when_durable([this, &branch] { host_->on_finished(branch); });
  // If a crash undoes this, it undoes all that followed too, and the decision brings it back.
  let_go(branch);
  host_->locks().release(branch.locks);
}

void Drafts::abort(Branch& branch) {
  on_stop_(branch);
  Draft& draft = Draft::of(branch);
  withdraw(draft);
  // A message that kills its receiver leaves no one else to say so.
  for (Group* group : draft.held) {
    if (branch.is_orphaned && group->pending.is_served) broker_.note_death(*group);
    if (group->pending.reserves && branch.tether && !branch.is_orphaned)
      groups_.reserve(*group, *branch.tether);
  }
  let_go(branch);
  host_->on_finished(branch);
}

void Drafts::withdraw(Draft& draft) {
  for (const Plan::Begun& begun : draft.plan.begun) uncommitted_.erase(begun.dialog);
  for (const Plan::Sent& sent : draft.plan.sent) promise(draft, sent, -1);
  bytes_ -= draft.bytes;
  draft.unlink();
  if (draft.record) shelf_.log().release(*draft.record);
}

void Drafts::let_go(Branch& branch) {
  const auto held = Draft::of(branch).held;
  Draft::of(branch).held.clear();
  for (Group* group : held) {
    group->holder = nullptr;
    groups_.update(*group);
  }
}

}  // namespace assent::conversation
