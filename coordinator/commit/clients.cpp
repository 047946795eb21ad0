// The coordinator's calls for those who own, join and ask about transactions.

#include <algorithm>

#include <assent/commit/coordinator.h>

namespace assent::commit {
namespace {

/// Why a service is too late to take part.
Failure too_late(const rpc::Verdict& verdict) {
  if (verdict.outcome == Outcome::aborted) return verdict.cause.value_or(Failure{});
  if (verdict.outcome == Outcome::unknown || verdict.outcome == Outcome::heuristic)
    return {ErrorKind::invalid, verdict.cause.value_or(Failure{}).message};
  return {ErrorKind::invalid, "its commit has already begun"};
}

}  // namespace

void Coordinator::open_session(SessionId session, std::int32_t credential,
                               Callback<rpc::Welcome> done) {
  // The force covers the new epoch too, so that no id can ever be minted twice.
  log_.force([welcome = ledger_.open_session(session, credential),
              done = std::move(done)]() mutable { done(welcome); });
}

void Coordinator::close_session(SessionId session) {
  ledger_.close_session(session);
  for (Directory::Entry* entry : directory_.attached_by(session))
    detach(*entry, "its connection closed");
  for (auto next = shared_.begin(); next != shared_.end();) {
    Transaction& tx = *find(*next++);
    if (tx.id.session == session) {
      abort(tx, {ErrorKind::unavailable, "its owner's connection to the coordinator closed"});
    } else if (std::ranges::contains(tx.visitors, session)) {
      abort(tx,
            {ErrorKind::unavailable, "a joined service's connection to the coordinator closed"});
    }
  }
}

void Coordinator::handle(SessionId /*from*/, const rpc::Locate& call, Callback<std::string> done) {
  directory_.locate(call.resource, std::move(done));
}

void Coordinator::handle(SessionId from, const rpc::Commit& call, Callback<rpc::Verdict> done) {
  if (call.tx.session != from || !ledger_.has_owner(call.tx) || call.tx.sequence < 0) {
    return done(
        fail(ErrorKind::invalid, "transaction {} was not minted on this connection", call.tx));
  }
  if (const Result<> valid = rpc::check_timeout(call.timeout); !valid) return done(valid.failure());

  Transaction* tx = find(call.tx);
  if (tx == nullptr && ledger_.find(call.tx) != Ledger::Entry::blank) {
    const rpc::Verdict verdict = verdict_of(call.tx);
    for (const rpc::Enlistment& enlistment : call.enlistments) {
      if (verdict.outcome == Outcome::aborted) tell_aborted(call.tx, enlistment.resource);
    }
    return done(verdict);
  }
  const Result<> room = tx == nullptr ? check_room() : Result<>{};
  const Instant now = loop_.now();
  if (tx == nullptr) {
    tx = &add(call.tx, now);
    tx->isolation = call.isolation;
  }

  Effects effects;
  if (tx->protocol.phase() != Phase::open) {
    tx->callers.push_back(std::move(done));
  } else {
    tx->owner = std::move(done);
    tx->requested = now;
    if (call.trace) tx->trace = trace_in(call.trace);
    shared_.erase(tx->id);
    tx->deadline = now + call.timeout;
    tx->timer.at(std::min(tx->deadline, now + settings_.vote_timeout));

    for (const Result<>& check : {room, rpc::check_same_level(tx->isolation, call.isolation)}) {
      if (!check) tx->protocol.abort(check.failure(), effects);
    }
    if (!tx->visitors.empty()) {
      tx->protocol.abort({ErrorKind::aborted, "a joined service had not finished its part"},
                         effects);
    }
    enlist(*tx, from, call.enlistments, effects);
    tx->protocol.commit(effects);
  }
  carry_out(*tx, effects);
}

void Coordinator::handle(SessionId from, const rpc::Abort& call, Callback<rpc::Verdict> done) {
  Transaction* const tx = find_or_inquire(call.tx, call.writers);
  if (tx != nullptr && tx->protocol.phase() != Phase::open) {
    tx->callers.push_back(std::move(done));
    return carry_out(*tx, {});
  }

  Failure cause =
      as_others_hear_it(call.cause.value_or(Failure{ErrorKind::aborted, "no reason was given"}));
  if (tx != nullptr && from != call.tx.session && std::ranges::contains(tx->visitors, from)) {
    cause.message.insert(0, "a joined service failed: ");
  }
  abort_if_open(call.tx, {Outcome::aborted, std::move(cause)}, trace_in(call.trace));

  const rpc::Verdict verdict = verdict_of(call.tx, call.writers);
  for (const std::string& resource : call.resources) {
    if (verdict.outcome == Outcome::aborted) tell_aborted(call.tx, resource);
  }
  done(verdict);
}

void Coordinator::handle(SessionId from, const rpc::AbortRefused& call) {
  const rpc::Verdict verdict{Outcome::aborted, as_others_hear_it(call.cause)};
  for (const auto& [id, trace] : call.refusals) {
    if (id.session == from && ledger_.has_owner(id)) abort_if_open(id, verdict, trace_in(trace));
  }
}

void Coordinator::abort_if_open(const TxId& id, const rpc::Verdict& verdict,
                                const std::optional<Trace>& trace) {
  if (Transaction* const tx = find(id)) {
    if (tx->protocol.phase() == Phase::open) abort(*tx, verdict.cause.value());
  } else if (ledger_.has_owner(id) && ledger_.find(id) == Ledger::Entry::blank) {
    // A request to commit or join may yet arrive, and will now be refused.
    note_outcome(id, verdict, trace);
  }
}

void Coordinator::handle(SessionId /*from*/, const rpc::AskOutcome& call,
                         Callback<rpc::Verdict> done) {
  const bool is_old = find(call.tx) == nullptr;
  Transaction* const tx = find_or_inquire(call.tx);
  if (tx == nullptr || !(call.wait || is_old)) return done(verdict_of(call.tx));
  tx->callers.push_back(std::move(done));
  carry_out(*tx, {});
}

void Coordinator::handle(SessionId from, const rpc::Join& call, Callback<> done) {
  if (const Result<> valid = rpc::check_timeout(call.timeout); !valid) return done(valid);
  Transaction* tx = find(call.tx);
  if (tx == nullptr && ledger_.has_owner(call.tx) &&
      ledger_.find(call.tx) == Ledger::Entry::blank) {
    if (const Result<> room = check_room(); !room) return done(room);
    tx = &add(call.tx, loop_.now());
    tx->isolation = call.isolation;
    tx->trace = trace_in(call.trace);
    tx->timer.after(call.timeout);
    shared_.insert(tx->id);
  }
  if (tx == nullptr || tx->protocol.phase() != Phase::open)
    return done(too_late(verdict_of(call.tx)));
  if (const Result<> same = rpc::check_same_level(call.isolation, tx->isolation); !same)
    return done(same);
  if (tx->visitors.size() >= limits::participants) {
    return done(
        fail(ErrorKind::invalid, "{} services have joined it already", limits::participants));
  }
  tx->visitors.push_back(from);
  done({});
}

void Coordinator::handle(SessionId from, const rpc::Enlist& call, Callback<> done) {
  const Result<Transaction*> tx = find_visited(call.tx, from);
  if (!tx) return done(tx.failure());
  Effects effects;
  enlist(**tx, from, {{call.resource, BranchId::none, rpc::EnlistmentRole::reader}}, effects);
  answer_visitor(**tx, effects, std::move(done));
}

void Coordinator::handle(SessionId from, const rpc::Leave& call, Callback<> done) {
  const Result<Transaction*> found = find_visited(call.tx, from);
  if (!found) return done(found.failure());
  Transaction& tx = **found;
  tx.visitors.erase(std::ranges::find(tx.visitors, from));
  if (call.watching) tx.protocol.require_logging();
  Effects effects;
  enlist(tx, from, call.enlistments, effects);
  answer_visitor(tx, effects, std::move(done));
}

Result<> Coordinator::check_has_joined(const TxId& id, SessionId visitor) {
  const Result<Transaction*> found = find_visited(id, visitor);
  return found ? Result<>{} : found.failure();
}

std::int32_t Coordinator::host_of(const std::string& resource) {
  const Result<Directory::Entry*> entry = directory_.find(resource);
  return entry ? (*entry)->stored.credential : 0;
}

Result<> Coordinator::check_room() const {
  if (!is_admitting_) return Failure{ErrorKind::unavailable, "the coordinator is shutting down"};
  if (transactions_.size() < settings_.max_open) return {};
  return fail(ErrorKind::overloaded,
              "the coordinator is at its limit of {} open transactions (--max-open)",
              settings_.max_open);
}

Result<Coordinator::Transaction*> Coordinator::find_visited(const TxId& id, SessionId visitor) {
  Transaction* const tx = find(id);
  if (tx == nullptr || tx->protocol.phase() != Phase::open) return too_late(verdict_of(id));
  if (!std::ranges::contains(tx->visitors, visitor)) {
    return fail(ErrorKind::invalid, "this connection has not joined transaction {}", id);
  }
  return tx;
}

void Coordinator::answer_visitor(Transaction& tx, const Effects& effects, Callback<> done) {
  done(effects.settled ? too_late(tx.protocol.verdict()) : Result<>{});
  carry_out(tx, effects);
}

/// Goes on after an abort, so that every resource in the list is told of it.
void Coordinator::enlist(Transaction& tx, SessionId from, const std::vector<rpc::Enlistment>& list,
                         Effects& out) {
  for (const rpc::Enlistment& enlistment : list) {
    // Only a resource's own host can vouch for its vote.
    const Result<Directory::Entry*> entry =
        enlistment.role == rpc::EnlistmentRole::prepared
            ? directory_.find_attached(enlistment.resource, from)
            : directory_.find(enlistment.resource, from);
    const Result<> fits =
        entry ? rpc::check_level(tx.isolation, enlistment.resource, (*entry)->stored.levels)
              : entry.failure();
    if (!fits) tx.protocol.abort(fits.failure(), out);
    if (entry) tx.protocol.enlist(**entry, enlistment.branch, enlistment.role, out);
  }
  if (tx.protocol.parties().size() > limits::participants) {
    tx.protocol.abort(fail(ErrorKind::invalid, "it has over {} participants", limits::participants),
                      out);
  }
}

void Coordinator::tell_aborted(const TxId& id, const std::string& resource) {
  if (const Result<Directory::Entry*> entry = directory_.find(resource)) {
    directory_.send(**entry, {rpc::Action::abort, id});
  }
}

}  // namespace assent::commit
