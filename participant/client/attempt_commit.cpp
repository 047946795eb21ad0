// The second half of an attempt: from the request to commit to a known outcome.

#include <algorithm>

#include <assent/client/attempt.h>
#include <assent/text.h>

namespace assent::client {

using Role = rpc::EnlistmentRole;

constexpr std::chrono::milliseconds longest_local_wait{100};

void Attempt::commit(const Ending& ending, Callback<rpc::Verdict> done) {
  if (doom_) return done(rpc::Verdict{Outcome::aborted, doom_});
  // The caller lets go of this attempt as soon as it has the verdict.
  const std::shared_ptr<Attempt> self = shared_from_this();
  decided_ = std::move(done);
  if (!errands_.empty() || local_calls_ > 0) {
    return abort({ErrorKind::invalid, "it was told to commit with an operation still in flight"});
  }
  if (ending.voters.size() + members_.size() > limits::participants) {
    return abort(fail(ErrorKind::invalid, "it has over {} participants", limits::participants));
  }
  for (const std::string& voter : ending.voters) {
    Member& entry = member(voter);
    entry.enlistment.role = Role::writer;
    const Result<> fits =
        entry.local == nullptr ? Result<>{} : entry.local->host.check_level(terms_.isolation);
    if (!fits) return abort(fits.failure());
  }

  is_shared_ = ending.is_shared || terms_.joined;
  if (terms_.joined) return leave(ending);
  if (should_prepare_locally()) return prepare_locally();
  request_commit();
}

/// Null unless exactly one resource is known to have been written.
const Attempt::Member* Attempt::lone_writer() const {
  const auto writes = [](const Member& member) {
    return member.enlistment.role != Role::reader && !member.has_left;
  };
  if (is_shared_ || std::ranges::count_if(members_, writes) != 1) return nullptr;
  return std::ranges::find_if(members_, writes);
}

std::vector<rpc::LastLock> Attempt::guards() const {
  std::vector<rpc::LastLock> locks;
  for (const Member& member : members_) {
    if (member.guard && &member != lone_writer())
      locks.push_back({work_for(std::string{rpc::named_locks}), *member.guard});
  }
  return locks;
}

/// Preparing here saves a round trip. But a writer elsewhere would then prepare after these and not
/// beside them, a joined service may not have finished its work, and a lone writer may need no
/// prepare at all.
bool Attempt::should_prepare_locally() const {
  const auto is_local = [](const Member& member) { return member.local != nullptr; };
  const auto prepares_at_once = [](const Member& member) {
    return member.enlistment.role == Role::reader || member.enlistment.resource == rpc::named_locks;
  };
  if (is_shared_ || std::ranges::none_of(members_, is_local)) return false;
  const Member* const lone = lone_writer();
  if (lone != nullptr && is_local(*lone) && lone->local->host.traits().one_phase) return false;
  return std::ranges::all_of(
      members_, [&](const Member& member) { return is_local(member) || prepares_at_once(member); });
}

void Attempt::prepare_locally() {
  stage_ = Stage::preparing;
  deadline_.at(terms_.deadline());
  local_calls_ = static_cast<int>(std::ranges::count_if(
      members_, [](const Member& member) { return member.local != nullptr; }));
  for (std::size_t index = 0; index < members_.size() && !doom_; ++index) {
    const Member& member = members_[index];
    if (member.local == nullptr) continue;
    member.local->host.prepare_locally(
        terms_.id, member.enlistment.branch,
        [self = shared_from_this(), index](const Result<host::Consent>& consent) {
          self->on_local_vote(index, consent);
        });
  }
}

void Attempt::on_local_vote(std::size_t index, const Result<host::Consent>& consent) {
  if (doom_) return;
  if (!consent) return abort(consent.failure());
  members_[index].enlistment.branch = consent->branch;
  members_[index].enlistment.role = Role::prepared;
  members_[index].has_left = consent->vote == Vote::read_only;
  if (--local_calls_ == 0) request_commit();
}

void Attempt::request_commit() {
  const Instant now = agent_.loop().now();
  if (now >= terms_.deadline()) return abort(timed_out());
  if (!agent_.owns(terms_.id)) {
    return abort(fail(ErrorKind::unavailable, "lost the connection to {}",
                      agent_.coordinator().route().description));
  }
  // From here only the coordinator may say how it ends.
  stage_ = Stage::requested;
  deadline_.cancel();
  for (const Member& member : members_) {
    if (member.enlistment.role != Role::prepared || member.has_left ||
        member.local->host.traits().hides_gap)
      continue;
    ++unapplied_;
    member.local->host.when_closed(terms_.id,
                                   [weak = weak_from_this()](const Result<bool>& is_applied) {
                                     if (const auto self = weak.lock())
                                       self->on_applied(*is_applied);
                                   });
  }
  agent_.coordinator().call(rpc::Commit{terms_.id, enlistments(), terms_.time_left(now),
                                        terms_.isolation, guards(), traceparent_of(terms_.trace)},
                            [self = shared_from_this()](Result<rpc::Verdict> verdict) {
                              self->on_verdict(std::move(verdict));
                            });
}

void Attempt::on_verdict(Result<rpc::Verdict> verdict) {
  if (!verdict) return resolve(verdict.failure());
  if (verdict->outcome == Outcome::pending) return resolve(verdict->cause.value_or(Failure{}));
  if (verdict->outcome == Outcome::aborted)
    verdict->cause = true_cause(verdict->cause.value_or(Failure{}));
  if (verdict->outcome == Outcome::aborted) assign_blame(*verdict->cause, Blame::by_kind);
  if (verdict->outcome != Outcome::committed || (unapplied_ == 0 && !has_lost_a_branch_))
    return conclude(std::move(*verdict));

  // The coordinator does not wait for what was prepared here, which saves a round trip.
  stage_ = Stage::applying;
  if (has_lost_a_branch_) return confirm();
  deadline_.after(longest_local_wait);
}

void Attempt::on_applied(bool is_applied) {
  --unapplied_;
  if (!is_applied) has_lost_a_branch_ = true;
  if (stage_ == Stage::applying && has_lost_a_branch_) return confirm();
  const bool is_waiting = stage_ == Stage::applying || stage_ == Stage::confirming;
  if (is_waiting && unapplied_ == 0 && !has_lost_a_branch_) conclude({Outcome::committed});
}

/// It has committed, and the coordinator is to say when every resource has applied that.
void Attempt::confirm() {
  stage_ = Stage::confirming;
  deadline_.cancel();
  agent_.inquire(rpc::AskOutcome{terms_.id, true},
                 std::max(terms_.deadline(), agent_.loop().now() + terms_.resolve_timeout),
                 [self = shared_from_this()](rpc::Verdict verdict) {
                   if (self->stage_ != Stage::confirming) return;
                   self->conclude(verdict.outcome == Outcome::heuristic
                                      ? std::move(verdict)
                                      : rpc::Verdict{Outcome::committed});
                 });
}

void Attempt::leave(const Ending& ending) {
  stage_ = Stage::requested;
  deadline_.cancel();
  agent_.coordinator().call(rpc::Leave{terms_.id, enlistments(), ending.is_watching, guards()},
                            [self = shared_from_this()](const Result<>& left) {
                              if (!left) return self->resolve(left.failure());
                              self->conclude({Outcome::pending});
                            });
}

/// The request may or may not have arrived. To abort is the one question whose answer stays true:
/// it either finds the commit begun and waits for it, or makes sure that it never will begin.
void Attempt::resolve(Failure trouble) {
  // A call that is denied has not been acted on, and nor would this question be.
  if (trouble.kind == ErrorKind::denied) return conclude({Outcome::aborted, std::move(trouble)});
  rpc::Abort question = abort_call(trouble);
  if (!is_shared_) question.writers = writers();
  agent_.inquire(std::move(question), agent_.loop().now() + terms_.resolve_timeout,
                 [self = shared_from_this(), trouble = std::move(trouble)](rpc::Verdict verdict) {
                   // The coordinator can only say that the connection closed; this side knows more.
                   if (verdict.outcome == Outcome::aborted &&
                       (trouble.kind == ErrorKind::timeout ||
                        verdict.cause.value_or(trouble).kind == ErrorKind::unavailable)) {
                     verdict.cause = trouble;
                   }
                   self->conclude(std::move(verdict));
                 });
}

void Attempt::conclude(rpc::Verdict verdict) {
  stage_ = Stage::ended;
  deadline_.cancel();
  if (verdict.outcome == Outcome::aborted || verdict.outcome == Outcome::unknown) {
    doom_ = verdict.cause.value_or(Failure{});
    drop_work(verdict.outcome);
    for (const auto& errand : std::exchange(errands_, {})) errand->fail(*doom_);
  }
  if (decided_) std::exchange(decided_, nullptr)(std::move(verdict));
}

/// Frees locks without waiting for the coordinator, which may be gone. Work that has not been voted
/// on can always be dropped, whatever the outcome.
void Attempt::drop_work(Outcome outcome) {
  for (const Member& member : members_) {
    const std::string& resource = member.enlistment.resource;
    if (member.has_left) continue;
    if (member.local == nullptr) {
      rpc::Link* const link = agent_.stores().connected(resource);
      if (link != nullptr && (member.permit || !terms_.joined))
        link->send(rpc::Abandon{resource, terms_.id, member.permit});
    } else if (outcome == Outcome::aborted) {
      member.local->host.abort(terms_.id, doom_.value());
    } else {
      member.local->host.abandon(terms_.id, doom_.value());
    }
  }
}

std::vector<std::string> Attempt::writers() const {
  std::vector<std::string> names;
  for (const rpc::Enlistment& enlistment : enlistments()) {
    if (enlistment.role != Role::reader) names.push_back(enlistment.resource);
  }
  return names;
}

std::vector<rpc::Enlistment> Attempt::enlistments() const {
  std::vector<rpc::Enlistment> list;
  list.reserve(members_.size());
  for (const Member& member : members_) {
    if (!member.has_left) list.push_back(member.enlistment);
  }
  return list;
}

}  // namespace assent::client
