// A participant's side of the commit protocol.

#include <assent/host/host.h>

namespace assent::host {

using rpc::Action;
using rpc::Answer;

Host::Host(io::Loop& loop, std::string name, Backend& backend, std::size_t max_open)
    : loop_{loop},
      name_{std::move(name)},
      backend_{backend},
      traits_{backend.traits()},
      max_open_{max_open},
      shedder_{loop, name_, max_open},
      last_branch_{static_cast<std::int64_t>(loop.random() >> 12U)},  // Exact in JavaScript too.
      run_{last_branch_},
      locks_{name_, traits_.escalation},
      lock_deadline_{loop, [this] {
                       locks_.expire(loop_.now());
                       watch_lock_deadlines();
                     }} {
  locks_.on_wait([this] {
    watch_lock_deadlines();
    for (Audience* audience : audiences_) audience->on_wait();
  });
  backend_.recover(*this);
}

void Host::execute(const rpc::Command& command) {
  if (forced_.contains(command.tx)) return hear_of_forced(command);
  if (command.is_forced.value_or(false)) return obey_operator(command);
  switch (command.action) {
    case Action::prepare:
    case Action::commit_one_phase:
      return ask_for_vote(command);
    case Action::commit:
      return commit(command.tx);
    case Action::abort:
      return abort(command.tx, {ErrorKind::aborted, "the coordinator aborted it"});
    case Action::forget:
      return forget(command.tx);
  }
}

// Phase one

void Host::ask_for_vote(const rpc::Command& command) {
  if (const Branch* const known = find(command.tx)) {
    // A repeat gets the same answer, now or when there is one.
    if (known->state == State::prepared) return tell({command.tx, Answer::yes});
    if (known->state == State::decided) return tell({command.tx, Answer::committed});
    if (known->state != State::working && known->state != State::aborting) return;
  }
  Result<Branch*> branch = branch_to_vote(command.tx, command.branch);
  if (!branch) return tell({command.tx, Answer::no, branch.failure()});
  start_vote(**branch, command.action);
}

void Host::prepare_locally(const TxId& tx, BranchId id, Callback<Consent> done) {
  Result<Branch*> branch = branch_to_vote(tx, id);
  if (!branch) return done(branch.failure());
  (*branch)->local_voter = std::move(done);
  start_vote(**branch, Action::prepare);
}

/// The working branch that a request for a vote means, or why the vote must be no.
Result<Branch*> Host::branch_to_vote(const TxId& tx, BranchId id) {
  if (id == BranchId::none && traits_.is_sealed) {
    const Failure why =
        fail(ErrorKind::invalid, "\"{}\" was enlisted with no branch number", name_);
    abandon(tx, why);
    return why;
  }
  Result<Branch*> branch = find_or_open({.tx = tx, .branch = id});
  if (branch && (*branch)->locks.is_waiting()) {
    branch = fail(ErrorKind::invalid, "the commit began while work waited at \"{}\"", name_);
  }
  if (!branch) abandon(tx, branch.failure());
  return branch;
}

void Host::start_vote(Branch& branch, Action action) {
  // From here the branch may be promised to the coordinator, so no timeout may drop it.
  branch.expiry.reset();
  if (action == Action::commit_one_phase && traits_.one_phase) {
    branch.state = State::deciding;
    return backend_.commit_one_phase(branch);
  }
  branch.state = State::preparing;
  backend_.prepare(branch);
}

void Host::on_vote(Branch& branch, Result<Vote> vote) {
  if (!vote) {
    vote = fail(vote.failure().kind, "\"{}\" voted no: {}", name_, vote.failure().message);
  } else if (*vote == Vote::no) {
    vote = fail(ErrorKind::aborted, "\"{}\" voted no", name_);
  } else if (*vote == Vote::yes && branch.must_abort) {
    vote = fail(ErrorKind::aborted, "it was aborted while \"{}\" prepared", name_);
  }

  rpc::Report report{branch.tx()};
  const BranchId id = branch.id;
  Callback<Consent> local_voter = std::exchange(branch.local_voter, nullptr);
  if (!vote) {
    report.cause = vote.failure();
    start_abort(branch, vote.failure());
  } else if (*vote == Vote::read_only) {
    report.answer = Answer::read_only;
    close(branch);
  } else if (branch.state == State::deciding) {
    report.answer = Answer::committed;
    branch.state = State::decided;
    ++totals_.committed;
    locks_.release(branch.locks);
    if (traits_.is_deputy) close(branch);
  } else {
    report.answer = Answer::yes;
    if (traits_.is_deputy) report.receipt = id;
    branch.state = State::prepared;
  }

  if (local_voter) return local_voter(vote ? Result{Consent{*vote, id}} : vote.failure());
  tell(report);
}

// Phase two

void Host::commit(const TxId& tx) {
  Branch* branch = find(tx);
  if (branch == nullptr && traits_.is_deputy) return tell({tx, Answer::handed_over});
  // Another process on the same data may have prepared it since this one called `recover`.
  if (branch == nullptr && !traits_.is_sealed) branch = &restore(tx, State::prepared);
  if (branch != nullptr && branch->state == State::committing) return;
  if (branch == nullptr || branch->state != State::prepared) {
    // It voted yes once, so it has committed already, and the acknowledgement was lost.
    return tell({tx, Answer::committed});
  }
  branch->state = State::committing;
  backend_.commit(*branch);
}

void Host::abort(const TxId& tx, const Failure& why) {
  Branch* const branch = find(tx);
  if (branch == nullptr) return aborted_.add(tx, why);  // Its work may still be on the way.
  if (branch->state == State::preparing) {
    branch->must_abort = true;
    return backend_.interrupt(*branch, why);
  }
  if (branch->state == State::working || branch->state == State::prepared)
    start_abort(*branch, why);
}

void Host::start_abort(Branch& branch, const Failure& why) {
  branch.state = State::aborting;
  branch.expiry.reset();
  aborted_.add(branch.tx(), why);
  ++totals_.aborted;
  if (why.kind == ErrorKind::deadlock) ++totals_.deadlocks;
  backend_.abort(branch);
}

void Host::on_finished(Branch& branch) {
  const bool has_committed = branch.state == State::committing;
  Callback<bool> watcher = std::exchange(branch.closing_watcher, nullptr);
  const auto forced = forced_.find(branch.tx());
  const bool is_forced = forced != forced_.end();
  const auto heard = is_forced ? std::exchange(forced->second.heard, std::nullopt) : std::nullopt;
  if (has_committed) {
    ++totals_.committed;
    if (!is_forced) tell({branch.tx(), Answer::committed});
  } else if (branch.locks.is_waiting()) {
    locks_.release(branch.locks, why_gone(branch.tx()));
  }
  close(branch);
  // Whether one that was forced ended rightly is for the coordinator to say.
  if (watcher) watcher(has_committed && !is_forced);
  if (heard) execute(*heard);
}

void Host::when_closed(const TxId& tx, Callback<bool> done) {
  Branch* const branch = find(tx);
  if (branch == nullptr) return done(false);
  branch->closing_watcher = std::move(done);
}

void Host::forget(const TxId& tx) {
  Branch* const branch = find(tx);
  if (branch == nullptr || branch->state != State::decided) return;
  backend_.forget(*branch);
  close(*branch);
}

// Crashes and lost connections

Branch& Host::restore(const TxId& tx, State state) {
  Branch* const known = find(tx);
  Branch& branch = known != nullptr ? *known : open({.tx = tx});
  branch.state = state;
  return branch;
}

std::optional<rpc::Attachment> Host::attachment(const Audience& audience) const {
  rpc::Attachment attachment{.resource = name_,
                             .run = run_,
                             .identity = traits_.identity,
                             .hides_gap = traits_.hides_gap,
                             .one_phase = traits_.one_phase,
                             .replaces = traits_.replaces,
                             .levels = traits_.levels,
                             .commits_last = traits_.commits_last,
                             .is_deputy = traits_.is_deputy};
  if (traits_.is_deputy) return attachment;
  for (const auto& [tx, branch] : branches_) {
    if (!audience.is_concerned_with(tx)) continue;
    if (branch->state == State::deciding) return std::nullopt;
    if (branch->state == State::prepared) attachment.prepared.push_back(tx);
    if (branch->state == State::decided) attachment.committed.push_back(tx);
  }
  for (const auto& [tx, forcing] : forced_) {
    if (audience.is_concerned_with(tx)) attachment.prepared.push_back(tx);
  }
  return attachment;
}

void Host::on_detached() {
  if (!traits_.is_deputy) return;
  const Failure why = fail(ErrorKind::unavailable, "\"{}\" lost touch with the coordinator", name_);
  for (const TxId& tx : matching([](const Branch&) { return true; })) {
    Branch* const branch = find(tx);
    if (branch != nullptr && branch->state == State::prepared) {
      close(*branch);
    } else {
      abort(tx, why);
    }
  }
}

void Host::hand_over(Branch& branch, std::optional<Failure> cause) {
  tell({branch.tx(), Answer::handed_over, std::move(cause), branch.id});
  close(branch);
}

// Bookkeeping

bool Host::is_prepared(const TxId& tx) {
  const Branch* const branch = find(tx);
  return branch != nullptr && branch->locks.holds_any() &&
         (branch->state == State::prepared || branch->state == State::forcing ||
          branch->state == State::committing);
}

std::vector<TxId> Host::working(absl::FunctionRef<bool(const Branch&)> matches) const {
  return matching(
      [&](const Branch& branch) { return branch.state == State::working && matches(branch); });
}

std::vector<TxId> Host::matching(absl::FunctionRef<bool(const Branch&)> matches) const {
  std::vector<TxId> chosen;
  for (const auto& [tx, branch] : branches_) {
    if (matches(*branch)) chosen.push_back(tx);
  }
  return chosen;
}

void Host::tell(const rpc::Report& report) {
  for (Audience* audience : audiences_) {
    if (audience->is_concerned_with(report.tx)) audience->hear(report);
  }
}

Branch* Host::find(const TxId& tx) {
  const auto found = branches_.find(tx);
  return found == branches_.end() ? nullptr : found->second.get();
}

void Host::watch_lock_deadlines() {
  if (const std::optional<Instant> next = locks_.next_deadline()) lock_deadline_.at(*next);
}

void Host::close(Branch& branch) {
  // Out of the table first, since releasing its locks runs other branches' work.
  const auto entry = branches_.find(branch.tx());
  const std::unique_ptr<Branch> closing = std::move(entry->second);
  branches_.erase(entry);
  shedder_.on_closed(closing->arrival);
  if (closing->closing_watcher) closing->closing_watcher(false);
}

}  // namespace assent::host
