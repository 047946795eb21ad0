#include <algorithm>

#include <assent/commit/protocol.h>
#include <assent/text.h>

namespace assent::commit {
namespace {

using rpc::Action;
using rpc::Answer;
using Role = rpc::EnlistmentRole;
using Presence = Participant::Presence;

/// The reason is a peer's text, which may or may not say who the peer is.
Failure reason_for_no(const Participant& who, const rpc::Report& report) {
  if (!report.cause) return fail(ErrorKind::aborted, "\"{}\" voted no", who.name);
  Failure cause = as_others_hear_it(*report.cause);
  // It may be of work that the caller did not wait for, and is no more worth retrying now.
  const ErrorKind kind = report.cause->kind;
  if ((who.is_deputy() || who.commits_last) &&
      (kind == ErrorKind::invalid || kind == ErrorKind::timeout))
    cause.kind = kind;
  if (cause.message.contains(text::quoted(who.name))) return cause;
  return fail(cause.kind, "\"{}\" voted no: {}", who.name, cause.message);
}

auto key_of(const Participant& who, BranchId branch) {
  return std::pair{who.number, who.is_keeper ? branch : BranchId::none};
}

}  // namespace

Failure as_others_hear_it(const Failure& cause) {
  const bool is_retryable = cause.kind == ErrorKind::deadlock ||
                            cause.kind == ErrorKind::unavailable ||
                            cause.kind == ErrorKind::overloaded;
  return {is_retryable || cause.kind == ErrorKind::lease_lost ? cause.kind : ErrorKind::aborted,
          text::printable(cause.message)};
}

// Phase one

void Protocol::enlist(Participant& who, BranchId branch, Role role, Effects& out) {
  Party* party = find(who, branch);
  if (party == nullptr) party = parties_.insert(place_of(who, branch), {&who});

  if (party->branch == BranchId::none) party->branch = branch;
  if (role != Role::reader) party->role = Role::writer;
  if (role == Role::prepared) {
    party->standing = Standing::prepared;
    party->is_owners = true;
  }

  if (verdict_.outcome == Outcome::aborted) {
    out.messages.push_back({&who, Action::abort});
  } else if (branch != BranchId::none && branch != party->branch) {
    abort(fail(ErrorKind::aborted, "\"{}\" has lost some of its work; was it restarted?", who.name),
          out);
  }
}

void Protocol::commit(Effects& out) {
  if (phase_ != Phase::open || is_over()) return;
  phase_ = Phase::voting;
  for (const Party& party : parties_) {
    if (party.who->presence == Presence::absent) return abort(party.who->not_connected(), out);
  }

  // A lone writer is held back. Once the readers have vouched for their locks, it may decide alone.
  const bool has_lone_writer = std::ranges::count(parties_, Role::writer, &Party::role) == 1;
  for (Party& party : parties_) {
    const bool is_held_back =
        has_lone_writer && party.role == Role::writer && party.who->may_decide;
    if (party.standing == Standing::enlisted && !is_held_back) ask(party, out);
  }
  if (awaited_ == 0) after_votes(out);
}

void Protocol::abort(Failure cause, Effects& out) {
  if ((phase_ == Phase::open || phase_ == Phase::voting) && !is_over()) {
    settle_as_aborted(std::move(cause), out);
  }
}

void Protocol::on_report(const Participant& from, const rpc::Report& report, Effects& out) {
  Party* const party = find_sender(from, report);
  if (party == nullptr || !is_awaited(*party)) return;
  if (report.answer == Answer::handed_over) {
    if (report.cause) interruption_ = reason_for_no(from, report);
    return hand_over(from, out);
  }
  if (phase_ == Phase::delegated) return on_lone_answer(*party, report, out);
  if (phase_ != Phase::committing) return on_vote(*party, report, out);

  // Anything else is a repeat of its vote.
  if (report.answer == Answer::committed) on_acknowledged(*party, out);
}

void Protocol::on_vote(Party& party, const rpc::Report& report, Effects& out) {
  if (!take_answer(party, report, Answer::yes)) return;
  if (report.answer == Answer::no) return settle_as_refused(party, report, out);
  if (awaited_ == 0) after_votes(out);
}

void Protocol::after_votes(Effects& out) {
  const bool anyone_prepared =
      std::ranges::contains(parties_, Standing::prepared, &Party::standing);
  auto* const held_back = std::ranges::find(parties_, Standing::enlisted, &Party::standing);

  if (held_back != parties_.end()) {
    // From here a lone writer may have committed, so the coordinator may no longer abort.
    if (!anyone_prepared && !must_log_ && held_back->who->may_decide) phase_ = Phase::delegated;
    return ask(*held_back, out);
  }
  if (!anyone_prepared && !must_log_) return settle(Outcome::committed, out);

  // From here the record may survive a crash, so a timeout may no longer abort.
  phase_ = Phase::deciding;
  out.force_decision = true;
}

/// From the one writer; or in an inquiry, from one of several keepers, any of which may be it.
void Protocol::on_lone_answer(Party& party, const rpc::Report& report, Effects& out) {
  if (!take_answer(party, report, Answer::committed)) return;
  if (awaited_ > 0 && report.answer != Answer::committed) return;
  awaited_ = 0;
  if (report.answer == Answer::no) return settle_as_refused(party, report, out);
  settle(Outcome::committed, out);
}

// Phase two

/// A party with no locks of its own is exposed: until it has applied the commit, others could see
/// that it has not. So callers wait for it, and so do the parties that commit last.
void Protocol::on_decision_durable(Effects& out) {
  phase_ = Phase::committing;
  settle(Outcome::committed, out);
  for (Party& party : parties_) {
    if (party.standing != Standing::prepared) continue;
    ++awaited_;
    party.is_exposed = !party.who->hides_gap && !party.who->commits_last;
    party.delays_callers = party.is_exposed && party.who->presence != Presence::absent;
    if (party.is_exposed) ++exposed_;
    if (party.delays_callers) ++awaited_by_callers_;
    if (party.delays_callers && !party.is_owners) ++awaited_by_owner_;
  }
  for (const Party& party : parties_) {
    if (is_awaited(party)) send_request(party, out);
  }
}

void Protocol::on_acknowledged(Party& party, Effects& out) {
  party.standing = Standing::finished;
  --awaited_;
  stop_waiting_for(party);
  if (!party.is_exposed || --exposed_ > 0) return;
  for (const Party& other : parties_) {
    if (other.who->commits_last && is_awaited(other)) send_request(other, out);
  }
}

// Parties that come and go

void Protocol::on_attached(const Participant& who, Effects& out) {
  for (const Party& party : parties_) {
    if (party.who == &who && is_awaited(party)) send_request(party, out);
  }
}

void Protocol::on_absent(const Participant& who, Effects& out) {
  for (Party& party : parties_) {
    if (party.who != &who || party.standing == Standing::finished) continue;
    if (party.standing != Standing::prepared) abort(who.not_connected(), out);
    if (phase_ == Phase::delegated) on_patience_spent();
    stop_waiting_for(party);
  }
}

// Databases

void Protocol::hand_over(const Participant& deputy, Effects& out) {
  Party* const found = find(deputy);
  if (found == nullptr || !deputy.is_deputy()) return;
  if (found->standing == Standing::enlisted || found->standing == Standing::asked) {
    abort(fail(ErrorKind::unavailable, "a process with work in \"{}\" has gone", deputy.name), out);
  }

  Party party = *found;
  parties_.erase(found);
  party.who = deputy.keeper;
  if (is_awaited(party) && phase_ == Phase::delegated) party.branch = BranchId::none;
  if (is_awaited(party)) send_request(party, out);
  parties_.insert(place_of(*party.who, party.branch), party);
}

void Protocol::inquire(const std::vector<Participant*>& keepers, Effects& out) {
  phase_ = Phase::delegated;
  for (Participant* keeper : keepers) {
    enlist(*keeper, BranchId::none, Role::writer, out);
    ask(*find(*keeper), out);
  }
}

/// A keeper also answers for a deputy that has been too slow to commit.
Protocol::Party* Protocol::find_sender(const Participant& from, const rpc::Report& report) {
  const BranchId receipt = report.receipt.value_or(BranchId::none);
  if (Party* const own = find(from, receipt); own != nullptr || !from.is_keeper) return own;
  auto* const slow = std::ranges::find_if(parties_, [&](const Party& party) {
    return party.who->keeper == &from && party.branch == receipt;
  });
  return phase_ == Phase::committing && slow != parties_.end() ? slow : nullptr;
}

// Bookkeeping

bool Protocol::has_party(const Participant& who) const {
  return std::ranges::contains(parties_, &who, &Party::who);
}

bool Protocol::is_awaited(const Party& party) const {
  if (phase_ != Phase::committing) return party.standing == Standing::asked;
  return party.standing == Standing::prepared &&
         (party.is_exposed || !party.who->commits_last || exposed_ == 0);
}

bool Protocol::may_answer(Caller caller) const {
  if (verdict_.outcome == Outcome::pending) return phase_ == Phase::delegated && is_impatient_;
  return (caller == Caller::owner ? awaited_by_owner_ : awaited_by_callers_) == 0 || is_impatient_;
}

Protocol::Party* Protocol::place_of(const Participant& who, BranchId branch) {
  return std::ranges::lower_bound(parties_, key_of(who, branch), {}, [](const Party& party) {
    return key_of(*party.who, party.branch);
  });
}

Protocol::Party* Protocol::find(const Participant& who, BranchId branch) {
  auto* const party = place_of(who, branch);
  return party != parties_.end() && key_of(*party->who, party->branch) == key_of(who, branch)
             ? party
             : nullptr;
}

void Protocol::ask(Party& party, Effects& out) {
  party.standing = Standing::asked;
  ++awaited_;
  send_request(party, out);
}

void Protocol::send_request(const Party& party, Effects& out) const {
  Action action = Action::prepare;
  if (phase_ == Phase::delegated) action = Action::commit_one_phase;
  if (phase_ == Phase::committing) action = Action::commit;
  out.messages.push_back({party.who, action, party.branch});
}

/// False if it is no answer to what the party was asked.
bool Protocol::take_answer(Party& party, const rpc::Report& report, Answer consent) {
  if (report.answer != consent && report.answer != Answer::read_only && report.answer != Answer::no)
    return false;
  party.standing = report.answer == Answer::yes ? Standing::prepared : Standing::finished;
  if (party.who->is_deputy()) party.branch = report.receipt.value_or(party.branch);
  --awaited_;
  return true;
}

void Protocol::stop_waiting_for(Party& party) {
  if (!std::exchange(party.delays_callers, false)) return;
  --awaited_by_callers_;
  if (!party.is_owners) --awaited_by_owner_;
}

void Protocol::settle(Outcome outcome, Effects& out) {
  verdict_.outcome = outcome;
  out.settled = true;
}

void Protocol::settle_as_refused(const Party& party, const rpc::Report& report, Effects& out) {
  settle_as_aborted(interruption_ ? *interruption_ : reason_for_no(*party.who, report), out);
}

void Protocol::settle_as_aborted(Failure cause, Effects& out) {
  settle(Outcome::aborted, out);
  verdict_.cause = std::move(cause);
  awaited_ = 0;
  for (Party& party : parties_) {
    const BranchId prepared = party.standing == Standing::prepared ? party.branch : BranchId::none;
    if (party.standing != Standing::finished)
      out.messages.push_back({party.who, Action::abort, prepared});
    party.standing = Standing::finished;
  }
}

}  // namespace assent::commit
