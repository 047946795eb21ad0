// The first half of an attempt: work at resources, and what a failure does.

#include <algorithm>

#include <assent/client/attempt.h>
#include <assent/errors.h>
#include <assent/text.h>

namespace assent::client {

Failure failure_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const PersistenceException& error) {
    return {error.kind(), error.what()};
  } catch (...) {
    return fail(ErrorKind::invalid, "work on a resource threw: {}", message_of(thrown));
  }
}

Attempt::Attempt(Agent& agent, const Terms& terms)
    : agent_{agent}, terms_{terms}, deadline_{agent.loop(), [this] { on_deadline(); }} {}

void Attempt::use(LocalResource& resource, Task work, Callback<std::exception_ptr> done) {
  at_branch(resource, Access::write,
            [this, &resource, work = std::move(work),
             done = std::move(done)](Result<host::Branch*> branch) mutable {
              if (!branch) return done(branch.failure());
              ++local_calls_;
              static_cast<host::ResourceBackend&>(*resource.backend)
                  .run(terms_.id, std::move(work),
                       [self = shared_from_this(),
                        done = std::move(done)](std::exception_ptr thrown) mutable {
                         --self->local_calls_;
                         if (thrown) self->abort(failure_of(thrown));
                         if (!thrown && self->doom_) return done(*self->doom_);
                         done(std::move(thrown));
                       });
            });
}

void Attempt::lock(LocalResource& resource, const Lock& lock, IfHeld if_held, Callback<bool> done) {
  const rpc::Work work{.timeout = terms_.time_left(agent_.loop().now()),
                       .lock_timeout = terms_.lock_timeout};
  const auto take = [&host = resource.host, work, lock, if_held](Result<host::Branch*> branch,
                                                                 Callback<bool> reply) {
    if (!branch) return reply(branch.failure());
    if (if_held == IfHeld::give_up) return reply(host.locks().try_lock((*branch)->locks, lock));
    host.locks().lock((*branch)->locks, lock, host.lock_terms(work),
                      [reply = std::move(reply)](const Result<>& granted) mutable {
                        reply(granted ? Result{true} : granted.failure());
                      });
  };
  const bool will_wait = if_held == IfHeld::wait && !host::PhaseTwoGap::is_impatient(work);
  auto step = [&resource, lock, take, will_wait](host::Branch& branch, Callback<bool> reply) {
    if (will_wait) return take(&branch, std::move(reply));
    resource.gap.wait_out(branch, lock, [take, reply = std::move(reply)](auto same) mutable {
      take(std::move(same), std::move(reply));
    });
  };
  work_at(resource, Access::write, std::move(step), std::move(done));
}

bool Attempt::may_work_while_voting(const std::string& resource) const {
  return std::ranges::all_of(members_, [&](const Member& member) {
    const auto& [name, branch, role] = member.enlistment;
    return name == resource || (role == rpc::EnlistmentRole::writer &&
                                (member.local != nullptr || name == rpc::named_locks));
  });
}

void Attempt::note_write(const std::string& resource, std::optional<Lock> guard) {
  Member& entry = member(resource);
  entry.enlistment.role = rpc::EnlistmentRole::writer;
  entry.guard = std::move(guard);
}

/// Enlists a hosted resource, and yields the transaction's branch there.
void Attempt::at_branch(LocalResource& resource, Access access, Callback<host::Branch*> done) {
  const std::string& name = resource.host.name();
  if (agent_.find_local(name) != &resource)
    abort(fail(ErrorKind::invalid, "\"{}\" is hosted by another Client", name));
  if (const Result<> open = check_open(); !open) return done(open.failure());

  ++local_calls_;
  enlist(name, access, [this, &resource, done = std::move(done)](const Result<>& enlisted) mutable {
    --local_calls_;
    if (!enlisted) return done(enlisted.failure());
    const rpc::Work work = work_for(resource.host.name());
    const Result<host::Branch*> branch = resource.host.admit(work, std::nullopt);
    if (!branch) abort(branch.failure());
    if (!branch || !note_branch(work.resource, (*branch)->id)) return done(doom_.value());
    done(branch);
  });
}

void Attempt::on_own_failure(std::string name, std::move_only_function<void(const Failure&)> hook) {
  failure_hooks_[std::move(name)] = std::move(hook);
}

void Attempt::assign_blame(const Failure& why, Blame blame) {
  const bool is_own_kind = why.kind == ErrorKind::invalid || why.kind == ErrorKind::lease_lost;
  if (blame == Blame::others || (blame == Blame::by_kind && !is_own_kind)) return;
  for (auto& [name, hook] : std::exchange(failure_hooks_, {})) hook(why);
}

void Attempt::abort(const Failure& why, Blame blame) {
  if (stage_ != Stage::working && stage_ != Stage::preparing) return;
  const std::shared_ptr<Attempt> self = shared_from_this();

  const Failure cause = true_cause(why);
  assign_blame(cause, blame);
  report_abort(cause);
  conclude({Outcome::aborted, cause});
}

/// The coordinator may know nothing of it yet, and then refuses those who come to join too late.
void Attempt::report_abort(const Failure& cause) {
  if (cause.kind == ErrorKind::overloaded && !terms_.joined)
    return agent_.refusals().add({terms_.id, traceparent_of(terms_.trace)}, cause);
  agent_.coordinator().call(abort_call({cause.kind, text::printable(cause.message)}),
                            [](const Result<rpc::Verdict>&) {});
}

rpc::Abort Attempt::abort_call(Failure cause) const {
  return {.tx = terms_.id,
          .cause = std::move(cause),
          .seal = terms_.seal,
          .trace = traceparent_of(terms_.trace)};
}

Result<> Attempt::check_open() {
  if (doom_) return *doom_;
  if (stage_ != Stage::working) return Failure{ErrorKind::invalid, "its commit has begun"};
  if (!deadline_.is_set()) deadline_.at(terms_.deadline());
  return {};
}

Attempt::Member& Attempt::member(const std::string& resource) {
  const auto found = std::ranges::find(members_, resource, name_of);
  if (found != members_.end()) return *found;
  return members_.emplace_back(
      Member{{resource, BranchId::none, rpc::EnlistmentRole::reader}, agent_.find_local(resource)});
}

/// If this fails, the attempt is doomed by the time that `done` hears of it.
void Attempt::enlist(const std::string& resource, Access access, Callback<> done) {
  Member& entry = member(resource);
  if (access == Access::write) entry.enlistment.role = rpc::EnlistmentRole::writer;
  if (!terms_.joined || entry.permit) return done({});

  // Before any work, so that if this service dies the coordinator knows whom to tell.
  agent_.coordinator().call(rpc::Enlist{terms_.id, resource},
                            [self = shared_from_this(), resource,
                             done = std::move(done)](const Result<std::int64_t>& permit) mutable {
                              if (!permit) self->abort(permit.failure());
                              if (self->doom_) return done(*self->doom_);
                              self->member(resource).permit = *permit;
                              done({});
                            });
}

void Attempt::start(const std::string& store, Access access, std::shared_ptr<Errand> errand) {
  if (const Result<> open = check_open(); !open) return errand->fail(open.failure());
  errands_.push_back(errand);
  enlist(
      store, access, [this, store, errand = std::move(errand)](const Result<>& enlisted) mutable {
        if (!enlisted) return;
        // The errand keeps the attempt alive.
        agent_.stores().connect(store, [this, errand = std::move(errand)](Result<rpc::Link*> link) {
          if (!link) abort(link.failure());
          if (!doom_) errand->send(**link, errand);
        });
      });
}

rpc::Work Attempt::work_for(std::string resource) const {
  const auto known = std::ranges::find(members_, resource, name_of);
  return {
      .resource = std::move(resource),
      .tx = terms_.id,
      .branch = known == members_.end() ? BranchId::none : known->enlistment.branch,
      .timeout = terms_.time_left(agent_.loop().now()),
      .isolation = terms_.isolation,
      .born = terms_.born,
      .joined = terms_.joined,
      .lock_timeout = terms_.lock_timeout,
      .permit = known == members_.end() ? std::nullopt : known->permit,
      .trace = traceparent_of(terms_.trace),
      .is_under_way = is_shared_ || may_hold_more_than_one() ? std::optional{true} : std::nullopt};
}

/// Two first requests in flight at once can land on either side of a restart.
bool Attempt::note_branch(const std::string& resource, BranchId branch) {
  BranchId& known = member(resource).enlistment.branch;
  if (known == BranchId::none) known = branch;
  if (known != branch)
    abort(fail(ErrorKind::aborted, "\"{}\" has lost some of its work", resource));
  return !doom_;
}

void Attempt::finish(const Errand& errand) {
  const auto found = std::ranges::find(errands_, &errand, &std::shared_ptr<Errand>::get);
  std::iter_swap(found, errands_.end() - 1);
  errands_.pop_back();
}

/// A store keeps nothing of a transaction whose only request it has turned away.
void Attempt::on_failure_at(const std::string& store, const Failure& why) {
  Member& entry = member(store);
  entry.has_left = why.kind == ErrorKind::overloaded && errands_.size() == 1 &&
                   entry.enlistment.branch == BranchId::none;
  abort(why);
}

void Attempt::on_deadline() {
  if (stage_ == Stage::applying) return confirm();
  const bool is_waiting = stage_ != Stage::working || !errands_.empty() || local_calls_ > 0;
  abort(timed_out(), is_waiting ? Blame::others : Blame::own);
}

/// Whoever noticed first, a transaction that fails after its deadline has timed out.
Failure Attempt::true_cause(const Failure& why) const {
  return why.kind != ErrorKind::timeout && agent_.loop().now() >= terms_.deadline() ? timed_out()
                                                                                    : why;
}

Failure Attempt::timed_out() const {
  return fail(ErrorKind::timeout, "it ran past its timeout of {}", text::duration(terms_.timeout));
}

}  // namespace assent::client
