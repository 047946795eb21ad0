// What a host does when an operator finishes a prepared branch without the coordinator.
//
// The backend first remembers that durably, and only then is the branch finished. The host goes on
// listing it as it attaches, until it hears the real outcome. If that is the same the memory goes,
// and otherwise it stays until the coordinator has logged the disagreement.

#include <assent/host/host.h>
#include <assent/logging.h>

namespace assent::host {
namespace {

const char* verb_for(Outcome outcome) {
  return outcome == Outcome::committed ? "commit" : "abort";
}

}  // namespace

void Host::force(const Forced& order, Callback<> done) {
  if (const Result<> valid = rpc::check_resolution(order.outcome); !valid) return done(valid);
  if (const auto known = forced_.find(order.tx); known != forced_.end()) {
    return done(fail(ErrorKind::invalid, "transaction {} has been forced to {} at \"{}\" already",
                     order.tx, verb_for(known->second.outcome), name_));
  }
  Branch* const branch = find(order.tx);
  if (branch == nullptr || branch->state != State::prepared)
    return done(
        fail(ErrorKind::invalid, "transaction {} is not in doubt at \"{}\"", order.tx, name_));

  branch->state = State::forcing;
  forced_[order.tx] = {order.outcome, loop_.now()};
  backend_.remember_forced(
      order, [this, branch, order, done = std::move(done)](const Result<>& kept) mutable {
        branch->state = State::prepared;
        if (!kept) {
          const std::optional<rpc::Command> missed = forced_.extract(order.tx).mapped().heard;
          if (missed) execute(*missed);
          return done(kept);
        }
        logging::write(logging::Level::warning,
                       fmt::format("an operator forced transaction {} to {} at \"{}\"", order.tx,
                                   verb_for(order.outcome), name_),
                       {order.tx, trace_in(branch->trace)});
        finish_as_forced(*branch);
        done({});
      });
}

void Host::forget_forced(const TxId& tx, Callback<> done) {
  if (!forced_.contains(tx) || find(tx) != nullptr)
    return done(
        fail(ErrorKind::invalid, "\"{}\" has not finished transaction {} by force", name_, tx));
  forced_.erase(tx);
  backend_.forget_forced(tx, std::move(done));
}

void Host::restore_forced(const Forced& forced) {
  forced_[forced.tx] = {forced.outcome, loop_.now()};
  Branch* const branch = find(forced.tx);
  if (branch != nullptr && branch->state == State::prepared) finish_as_forced(*branch);
}

void Host::finish_as_forced(Branch& branch) {
  if (forced_.at(branch.tx()).outcome == Outcome::aborted)
    return start_abort(branch, {ErrorKind::aborted, "an operator aborted it"});
  branch.state = State::committing;
  backend_.commit(branch);
}

/// An order that came by way of a coordinator, which has logged it. So it is obeyed even by a
/// backend that cannot remember it.
void Host::obey_operator(const rpc::Command& command) {
  const bool commits = command.action == rpc::Action::commit;
  force({command.tx, commits ? Outcome::committed : Outcome::aborted},
        [this, command](const Result<>& forced) {
          if (!forced) execute({command.action, command.tx});
        });
}

void Host::hear_of_forced(const rpc::Command& command) {
  Forcing& forcing = forced_.at(command.tx);
  const bool has_committed = forcing.outcome == Outcome::committed;
  if (find(command.tx) != nullptr) {
    forcing.heard = command;
    return;
  }
  switch (command.action) {
    case rpc::Action::prepare:
    case rpc::Action::commit_one_phase:
      if (has_committed) return tell({command.tx, rpc::Answer::yes});
      return tell({command.tx, rpc::Answer::no, why_gone(command.tx)});
    case rpc::Action::forget:
      return forget_forced(command.tx, [](const Result<>&) {});
    case rpc::Action::commit:
    case rpc::Action::abort:
      break;
  }
  if (has_committed != (command.action == rpc::Action::commit))
    return tell({command.tx, rpc::Answer::heuristic});
  // That another operator agrees does not say how it really ended.
  if (command.is_forced.value_or(false)) return;
  forget_forced(command.tx, [this, tx = command.tx, has_committed](const Result<>&) {
    if (has_committed) tell({tx, rpc::Answer::committed});
  });
}

}  // namespace assent::host
