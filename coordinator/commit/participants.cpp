// The coordinator's calls for resources, and what follows when one comes or goes.

#include <algorithm>

#include <assent/commit/coordinator.h>
#include <assent/logging.h>
#include <assent/rpc/access.h>

namespace assent::commit {

using rpc::Action;
using rpc::Answer;

void Coordinator::handle(SessionId from, const rpc::Attach& call, Callback<> done) {
  const rpc::Attachment& attachment = call.attachment;
  if (attachment.is_deputy) return done(directory_.add_deputy(from, attachment.resource));
  const Result<> allowed = directory_.check_may_attach(from, attachment);
  if (!allowed) return done(allowed);

  // The entry and the one-phase commits that it settles reach the log in one batch.
  Directory::Entry& entry =
      directory_.attach(from, ledger_.credential_of(from), attachment, ledger_.epoch(),
                        [done = std::move(done)]() mutable { done({}); });
  deadlocks_.forget(entry.name);
  for (const TxId& id : attachment.committed) on_one_phase_commit(entry, id);

  clear_foreign(entry.name);
  for (const TxId& id : attachment.prepared) resolve_in_doubt(entry, id);

  tell_all(&Protocol::on_attached, entry);
}

void Coordinator::handle(SessionId from, const rpc::Poll& call, Mailbox::Reply done) {
  const Result<Directory::Entry*> entry = directory_.find_attached(call.resource, from);
  if (!entry) return done(entry.failure());
  (*entry)->mailbox.poll(call.wait, std::move(done));
}

void Coordinator::handle(SessionId from, const rpc::SendReports& call) {
  const Result<Directory::Entry*> entry = directory_.find_attached(call.resource, from);
  if (!entry) return;  // Its next poll says so.
  for (const rpc::Report& report : call.reports) on_report(**entry, report);
}

void Coordinator::handle(SessionId from, rpc::ReportWaits call, Callback<rpc::Rulings> done) {
  const Result<Directory::Entry*> entry = directory_.find_attached(call.resource, from);
  if (!entry) return done(entry.failure());
  if (call.bulletins) deadlocks_.on_bulletins(std::move(*call.bulletins), loop_.now());
  rpc::Rulings answer = rule_on(call.resource, std::move(call.waits));
  if (call.bulletins) answer.bulletins = bulletins();
  done(std::move(answer));
}

std::vector<rpc::Bulletin> Coordinator::bulletins() {
  return deadlocks_.bulletins(loop_.now(), [this](const TxId& id) { return is_past_waiting(id); });
}

rpc::Rulings Coordinator::rule_on(const std::string& resource, std::vector<LockWait> waits) {
  return deadlocks_.on_report(resource, std::move(waits), loop_.now(),
                              [this](const TxId& id) { return is_past_waiting(id); });
}

/// Once its commit has begun, it can wait only in a database, for a deferred constraint or trigger.
bool Coordinator::is_past_waiting(const TxId& id) {
  const Transaction* const tx = find(id);
  if (tx == nullptr) return aborts_.find(id) != nullptr;
  return tx->protocol.phase() != Phase::open &&
         std::ranges::none_of(tx->protocol.parties(), [](const Protocol::Party& party) {
           return party.who->is_deputy() && party.standing == Standing::asked;
         });
}

void Coordinator::detach_all() {
  for (Directory::Entry* entry : directory_.all()) {
    if (entry->session) detach(*entry, "the coordinator is shutting down");
  }
}

void Coordinator::detach(Directory::Entry& entry, const std::string& why) {
  directory_.detach(entry, why);
  if (entry.is_deputy()) return dismiss(entry);
  deadlocks_.forget(entry.name);
  if (!has_delegated_to(entry)) directory_.mark_settled(entry);
}

/// A deputy never comes back as itself.
void Coordinator::dismiss(Directory::Entry& deputy) {
  tell_all(&Protocol::hand_over, deputy);
  directory_.remove_deputy(deputy);
}

void Coordinator::on_absent(Directory::Entry& entry) {
  if (entry.is_deputy()) return dismiss(entry);
  tell_all(&Protocol::on_absent, entry);
}

void Coordinator::tell_all(void (Protocol::*event)(const Participant&, Effects&),
                           const Participant& who) {
  for (const TxId& id : ids_in_progress()) {
    Effects effects;
    Transaction& tx = *find(id);
    (tx.protocol.*event)(who, effects);
    carry_out(tx, effects);
  }
}

void Coordinator::on_report(Directory::Entry& from, const rpc::Report& report) {
  if (report.answer == Answer::heuristic) return on_disagreement(from, report.tx);
  Transaction* const tx = find(report.tx);
  if (tx == nullptr) {
    if (report.answer == Answer::yes) resolve_in_doubt(from, report.tx);
    if (report.answer == Answer::handed_over && from.is_deputy() && report.receipt &&
        ledger_.find(report.tx) == Ledger::Entry::aborted) {
      directory_.send(*from.keeper, {Action::abort, report.tx, *report.receipt});
    }
    return;
  }
  const bool was_delegated = tx->protocol.phase() == Phase::delegated;
  Effects effects;
  tx->protocol.on_report(from, report, effects);
  carry_out(*tx, effects);
  if (was_delegated && !from.is_database() && report.answer == Answer::committed)
    let_forget(from, report.tx);
}

/// One that a resource lists as it attaches.
void Coordinator::on_one_phase_commit(Directory::Entry& from, const TxId& id) {
  if (ledger_.belongs_elsewhere(id)) return;
  if (find(id) != nullptr) return on_report(from, {id, Answer::committed});
  // This run keeps a transaction that it has delegated until it knows the outcome.
  if (id.epoch < ledger_.epoch()) ledger_.record(id, Outcome::committed);
  let_forget(from, id);
}

/// Until the ledger's entry is durable, the resource's memory is the only record of the commit.
void Coordinator::let_forget(Directory::Entry& resource, const TxId& id) {
  log_.when_durable([this, &resource, id] { directory_.send(resource, {Action::forget, id}); });
}

/// Tells a resource what to do with a branch that it has prepared.
void Coordinator::resolve_in_doubt(Directory::Entry& from, const TxId& id) {
  const Failure cause =
      fail(ErrorKind::unavailable, "\"{}\" lost touch with the coordinator", from.name);
  // Only its owner could present this vote, and must find that it is too late. No one else's word
  // aborts a transaction that they have no part in.
  const bool is_owners =
      from.session && ledger_.credential_of(*from.session) == rpc::credential_number_of(id);

  if (Transaction* const tx = find(id)) {
    const bool is_party = tx->protocol.has_party(from);
    if (tx->protocol.phase() == Phase::open && (is_party || is_owners)) abort(*tx, cause);
    // The protocol will speak to its own parties in due course, unless it has been told not to.
    if (!is_party) return tell_outcome(from, id, Outcome::aborted);
    if (resolutions_.find(id)) tell_outcome(from, id, Outcome::committed);
    return;
  }

  const Outcome ruling = ruling_on(id);
  if (ruling == Outcome::unknown) {
    note_foreign(from.name, id, loop_.now());
    return logging::write(
        logging::Level::warning,
        fmt::format(
            "\"{}\" has transaction {} prepared, which this log cannot decide; it keeps its "
            "locks until it attaches to the right coordinator, or you run: assent tx resolve",
            from.name, id),
        {id});
  }
  if (ruling == Outcome::pending && is_owners) note_outcome(id, {Outcome::aborted, cause});
  tell_outcome(from, id, ruling == Outcome::committed ? ruling : Outcome::aborted);
}

void Coordinator::tell_outcome(Directory::Entry& resource, const TxId& id, Outcome outcome) {
  rpc::Command command{outcome == Outcome::committed ? Action::commit : Action::abort, id};
  if (ledger_.belongs_elsewhere(id)) command.is_forced = true;
  directory_.send(resource, command);
}

/// The resource was told the outcome, and an operator had forced it the other way.
void Coordinator::on_disagreement(Directory::Entry& from, const TxId& id) {
  const Outcome decided = ruling_on(id);
  if (decided == Outcome::unknown || decided == Outcome::pending || from.is_deputy()) return;
  // Unless an operator stepped in, a commit lasts until each of its parties has answered.
  const Transaction* const tx = find(id);
  const bool could_be = decided == Outcome::aborted || resolutions_.find(id) ||
                        heuristics_.lists(id, from.name) ||
                        (tx != nullptr && tx->protocol.has_party(from));
  if (!could_be) return;
  note_heuristic(id, decided, from.name);
  if (decided == Outcome::committed) on_report(from, {id, Answer::committed});
  let_forget(from, id);
}

void Coordinator::clear_foreign(const std::string& resource) {
  for (auto foreign = foreign_.begin(); foreign != foreign_.end();) {
    foreign->second.participants.erase(resource);
    foreign = foreign->second.participants.empty() ? foreign_.erase(foreign) : std::next(foreign);
  }
}

void Coordinator::note_foreign(const std::string& resource, const TxId& id, Instant since) {
  foreign_.try_emplace(id, Foreign{since}).first->second.participants.insert(resource);
}

bool Coordinator::has_delegated_to(const Participant& who) const {
  return std::ranges::any_of(transactions_, [&](const auto& entry) {
    const Protocol& protocol = entry.second->protocol;
    return protocol.phase() == Phase::delegated &&
           std::ranges::any_of(protocol.parties(), [&](const Protocol::Party& party) {
             return party.who == &who && protocol.is_awaited(party);
           });
  });
}

}  // namespace assent::commit
