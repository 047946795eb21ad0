// The coordinator's calls for an operator who steps in. None contradicts what the log knows.

#include <assent/commit/coordinator.h>
#include <assent/logging.h>

namespace assent::commit {
namespace {

Failure cannot_resolve(const TxId& id, std::string_view why) {
  return fail(ErrorKind::invalid, "transaction {} cannot be resolved so: {}", id, why);
}

}  // namespace

void Coordinator::handle(SessionId /*from*/, const rpc::Resolve& call, Callback<> done) {
  if (const Result<> valid = rpc::check_resolution(call.outcome); !valid) return done(valid);
  if (resolutions_.is_being_added(call.tx))
    return done(cannot_resolve(call.tx, "another operator is resolving it"));
  if (const std::optional<Outcome> given = resolutions_.find(call.tx);
      given && find(call.tx) == nullptr) {
    return done(given == call.outcome
                    ? Result<>{}
                    : cannot_resolve(call.tx, "an operator has resolved it the other way"));
  }
  if (foreign_.contains(call.tx)) return resolve_foreign({call.tx, call.outcome}, std::move(done));
  if (call.outcome == Outcome::aborted) return done(abort_for_operator(call.tx));
  give_up_on_absentees(call.tx, std::move(done));
}

void Coordinator::handle(SessionId /*from*/, const rpc::Forget& call, Callback<> done) {
  if (!heuristics_.forget(call.tx))
    return done(
        fail(ErrorKind::invalid, "transaction {} has no heuristic outcome to forget", call.tx));
  log_.force_and_answer({}, std::move(done));
}

/// Databases are left to their keepers' next sweep.
void Coordinator::resolve_foreign(const Forced& order, Callback<> done) {
  resolutions_.add(order, [this, order, done = std::move(done)]() mutable {
    logging::write(logging::Level::warning,
                   fmt::format("an operator resolved the foreign transaction {} as {}", order.tx,
                               order.outcome == Outcome::committed ? "committed" : "aborted"),
                   {order.tx});
    if (const auto foreign = foreign_.extract(order.tx)) {
      for (const std::string& name : foreign.mapped().participants)
        tell_outcome(**directory_.find(name), order.tx, order.outcome);
    }
    done({});
  });
}

Result<> Coordinator::abort_for_operator(const TxId& id) {
  const Failure cause{ErrorKind::aborted, "an operator aborted it"};
  if (Transaction* const tx = find(id)) {
    abort(*tx, cause);
  } else if (ruling_on(id) == Outcome::pending) {
    note_outcome(id, {Outcome::aborted, cause});
  }
  const rpc::Verdict verdict = verdict_of(id);
  if (verdict.outcome != Outcome::aborted) {
    const Transaction* const tx = find(id);
    const bool is_deciding = tx != nullptr && tx->protocol.phase() == Phase::deciding;
    return cannot_resolve(
        id, verdict.cause && !is_deciding ? verdict.cause->message : "it has committed");
  }

  // Only its owner knows where it has been working.
  for (Directory::Entry* entry : directory_.all())
    directory_.send(*entry, {rpc::Action::abort, id});
  for (Directory::Entry* entry : directory_.attached_by(id.session)) {
    if (entry->is_deputy()) directory_.send(*entry, {rpc::Action::abort, id});
  }
  logging::write(logging::Level::warning, fmt::format("an operator aborted transaction {}", id),
                 {id});
  return {};
}

/// Should one come back after all, the resolution tells it what the decision would have.
void Coordinator::give_up_on_absentees(const TxId& id, Callback<> done) {
  const Transaction* const tx = find(id);
  const rpc::Verdict verdict = verdict_of(id);
  if (tx == nullptr || tx->protocol.phase() != Phase::committing) {
    if (verdict.outcome == Outcome::committed) return done({});
    return done(cannot_resolve(id, "the coordinator has no decision to commit it, and " +
                                       verdict.cause.value_or(Failure{}).message));
  }
  std::vector<Protocol::Party> absentees;
  for (const Protocol::Party& party : tx->protocol.parties()) {
    // A deputy's part is about to pass to its keeper.
    if (tx->protocol.is_awaited(party) && !Directory::is_connected(*party.who) &&
        !party.who->is_deputy())
      absentees.push_back(party);
  }
  if (absentees.empty())
    return done(cannot_resolve(id, "it has committed, and all that it waits for are connected"));

  resolutions_.add({id, Outcome::committed}, [this, id, trace = tx->trace, absentees,
                                              done = std::move(done)]() mutable {
    for (const Protocol::Party& party : absentees) {
      logging::write(
          logging::Level::warning,
          fmt::format("an operator stopped transaction {} waiting for \"{}\"", id, party.who->name),
          {id, trace});
      on_report(static_cast<Directory::Entry&>(*party.who),
                {.tx = id, .answer = rpc::Answer::committed, .receipt = party.branch});
    }
    log_.force_and_answer({}, std::move(done));
  });
}

}  // namespace assent::commit
