// How work comes to have a branch, and how one that has not been voted on is dropped.

#include <assent/host/host.h>
#include <assent/tables.h>

namespace assent::host {

Result<Branch*> Host::admit(const rpc::Work& work, std::optional<SessionId> from) {
  if (const Result<> valid = rpc::check_timeout(work.timeout); !valid) return valid.failure();
  if (const Result<> valid = check_level(work.isolation); !valid) return valid.failure();
  Result<Branch*> found = find_or_open(work);
  if (!found) return found;

  Branch& branch = **found;
  if (const Result<> same = rpc::check_same_level(work.isolation, branch.isolation); !same)
    return same.failure();
  if (!branch.expiry) {
    branch.expiry.emplace(loop_, [this, &branch] {
      start_abort(branch, fail(ErrorKind::timeout, "it timed out at \"{}\"", name_));
    });
    branch.expiry->after(work.timeout);
  }
  if (work.joined) {
    branch.has_joined_work = true;
  } else {
    branch.tether = from;
  }
  return &branch;
}

Result<Branch*> Host::admit(const rpc::Work& work, SessionId from, const Result<>& validity) {
  Result<Branch*> branch = !validity           ? validity.failure()
                           : should_shed(work) ? shedder_.refuse(arrival_of(work))
                                               : admit(work, from);
  if (!branch) abandon(work.tx, branch.failure());
  return branch;
}

/// Only ever a transaction's first work here.
bool Host::should_shed(const rpc::Work& work) {
  return shedder_.should_refuse(arrival_of(work)) && work.branch == BranchId::none &&
         find(work.tx) == nullptr;
}

Result<Branch*> Host::find_or_open(const rpc::Work& work) {
  const bool is_first = work.branch == BranchId::none;
  if (Branch* const branch = find(work.tx)) {
    if (branch->state == State::aborting || (!is_first && work.branch != branch->id))
      return why_gone(work.tx);
    if (branch->state == State::working) return branch;
    return fail(ErrorKind::invalid, "work reached \"{}\" after the commit had begun", name_);
  }
  if (!is_first || aborted_.find(work.tx) != nullptr) return why_gone(work.tx);
  if (!is_admitting_) return fail(ErrorKind::unavailable, "\"{}\" is shutting down", name_);
  if (branches_.size() < max_open_) return &open(work);
  return fail(ErrorKind::overloaded, "\"{}\" is at its limit of {} open transactions (--max-open)",
              name_, max_open_);
}

Branch& Host::open(const rpc::Work& work) {
  shedder_.on_opened(arrival_of(work));
  shrink_if_sparse(branches_);
  return *(branches_[work.tx] =
               std::make_unique<Branch>(locks_, work, BranchId{++last_branch_}, loop_.now()));
}

Failure Host::why_gone(const TxId& tx) const {
  if (const Failure* cause = aborted_.find(tx)) return *cause;
  return fail(ErrorKind::aborted, "\"{}\" has lost the transaction's work; was it restarted?",
              name_);
}

LockTerms Host::lock_terms(const rpc::Work& work, Hold hold) const {
  if (!work.lock_timeout || *work.lock_timeout >= work.timeout) return {hold};
  return {hold, *work.lock_timeout <= rpc::milliseconds::zero() ? LockTerms::no_wait
                                                                : loop_.now() + *work.lock_timeout};
}

void Host::abandon(const TxId& tx, const Failure& why) {
  const Branch* const branch = find(tx);
  if (branch == nullptr || branch->state == State::working) abort(tx, why);
}

void Host::abandon_orphans(SessionId closed) {
  for (const TxId& tx : working([&](const Branch& branch) { return branch.tether == closed; })) {
    if (Branch* const branch = find(tx)) branch->is_orphaned = true;
    abandon(tx, fail(ErrorKind::unavailable, "its owner's connection to \"{}\" closed", name_));
  }
}

void Host::stop_admitting() {
  is_admitting_ = false;
  for (const TxId& tx : working([](const Branch&) { return true; })) {
    abandon(tx, fail(ErrorKind::unavailable, "\"{}\" is shutting down", name_));
  }
}

}  // namespace assent::host
