#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <assent/client/agent.h>
#include <assent/client/terms.h>
#include <assent/rpc/bounds.h>

namespace assent::client {

enum class Access : std::uint8_t { read, write };

/// What a piece of a user's work threw, as the reason that its transaction cannot commit.
Failure failure_of(const std::exception_ptr& thrown);

/// The client's side of one transaction, or of a joined service's part in one: what it has
/// enlisted, and how it ends. It runs on the loop's thread, and once it has ended it may be
/// destroyed on any.
///
/// Any failure dooms it: its work is dropped at once, and all that is asked of it later fails.
class Attempt : public std::enable_shared_from_this<Attempt> {
 public:
  /// Callable from any thread.
  Attempt(Agent& agent, const Terms& terms);

  Agent& agent() { return agent_; }
  const Terms& terms() const { return terms_; }

  /// Whether another transaction could be waiting for something that this one has elsewhere.
  bool may_hold_more_than_one() const { return terms_.joined || members_.size() > 1; }

  /// Does work at a store. `request.work.resource` names it, and the rest of `work` is filled in.
  template <class Request>
  void call(Request request, Access access, Callback<typename Request::Reply> done);

  /// The same for a one-way call, at a resource inside the coordinator that it has worked at. If
  /// that is lost, so is the connection that alone can commit the transaction.
  template <class Request>
  void tell(Request request) {
    if (!check_open()) return;
    request.work = work_for(std::move(request.work.resource));
    agent_.coordinator().send(request);
  }

  /// Runs `work` on a hosted resource's thread. Whatever happens, `done` waits for it to return.
  void use(LocalResource& resource, Task work, Callback<std::exception_ptr> done);

  /// Takes a lock in a hosted resource's lock manager.
  void lock(LocalResource& resource, const Lock& lock, IfHeld if_held, Callback<bool> done);

  /// Enlists a hosted resource, and runs `step(branch, reply)` on the transaction's branch there.
  /// A failure of either dooms the attempt.
  template <class T, class Step>
  void work_at(LocalResource& resource, Access access, Step step, Callback<T> done);

  /// Whether work at `resource` could be put off until the votes: no other would then let go of its
  /// locks early, or wait in another process.
  bool may_work_while_voting(const std::string& resource) const;

  /// Makes a writer of a resource that was enlisted to read. Unless it turns out to be the only
  /// writer, the commit will take the named lock `guard`.
  void note_write(const std::string& resource, std::optional<Lock> guard);

  /// Always yields a verdict. A joined service's part ends with the outcome `pending` if it ends
  /// well.
  void commit(const Ending& ending, Callback<rpc::Verdict> done);

  /// Whose fault a failure is. By default its kind says.
  enum class Blame : std::uint8_t { by_kind, own, others };
  void abort(const Failure& why, Blame blame = Blame::by_kind);

  /// `hook` runs if it aborts by its own fault: not for a deadlock, or another party's outage. It
  /// replaces any of the same name.
  void on_own_failure(std::string name, std::move_only_function<void(const Failure&)> hook);

 private:
  struct Member {
    rpc::Enlistment enlistment;
    LocalResource* local = nullptr;
    /// For a joined service: what the coordinator gave when it heard of it.
    std::optional<std::int64_t> permit;
    /// It voted read-only here, or turned the transaction away, so no one need tell it the outcome.
    bool has_left = false;
    std::optional<Lock> guard;
  };

  /// A call at a store, which ends early if the attempt is doomed.
  struct Errand {
    virtual ~Errand() = default;
    virtual void send(rpc::Link& link, std::shared_ptr<Errand> self) = 0;
    virtual void fail(const Failure& why) = 0;
  };
  template <class Request>
  struct Call;

  static const std::string& name_of(const Member& member) { return member.enlistment.resource; }

  Result<> check_open();
  Member& member(const std::string& resource);
  void enlist(const std::string& resource, Access access, Callback<> done);
  void at_branch(LocalResource& resource, Access access, Callback<host::Branch*> done);
  void start(const std::string& store, Access access, std::shared_ptr<Errand> errand);
  rpc::Work work_for(std::string resource) const;
  bool note_branch(const std::string& resource, BranchId branch);
  void finish(const Errand& errand);
  void on_failure_at(const std::string& store, const Failure& why);
  std::vector<rpc::Enlistment> enlistments() const;
  std::vector<std::string> writers() const;

  const Member* lone_writer() const;
  std::vector<rpc::LastLock> guards() const;
  bool should_prepare_locally() const;
  void prepare_locally();
  void on_local_vote(std::size_t index, const Result<host::Consent>& consent);
  void request_commit();
  void on_verdict(Result<rpc::Verdict> verdict);
  void on_applied(bool is_applied);
  void confirm();
  void leave(const Ending& ending);
  void resolve(Failure trouble);
  void report_abort(const Failure& cause);
  rpc::Abort abort_call(Failure cause) const;
  void conclude(rpc::Verdict verdict);
  void drop_work(Outcome outcome);
  Failure true_cause(const Failure& why) const;
  Failure timed_out() const;

  void on_deadline();
  void assign_blame(const Failure& why, Blame blame);

  enum class Stage : std::uint8_t { working, preparing, requested, applying, confirming, ended };

  Agent& agent_;
  Terms terms_;
  Stage stage_ = Stage::working;
  std::optional<Failure> doom_;
  absl::InlinedVector<Member, 2> members_;
  absl::InlinedVector<std::shared_ptr<Errand>, 1> errands_;
  int local_calls_ = 0;
  /// Of the branches prepared here: how many have yet to commit, and whether any never will here.
  int unapplied_ = 0;
  bool has_lost_a_branch_ = false;
  /// Others may have enlisted more than `members_`.
  bool is_shared_ = false;
  std::map<std::string, std::move_only_function<void(const Failure&)>> failure_hooks_;
  Callback<rpc::Verdict> decided_;
  io::Timer deadline_;
};

/// Some requests can also be made outside a transaction.
template <class Request>
rpc::Work& work_of(Request& request) {
  if constexpr (std::is_same_v<decltype(request.work), rpc::Work>) {
    return request.work;
  } else {
    return request.work.value();
  }
}

template <class Request>
struct Attempt::Call final : Errand {
  using Reply = typename Request::Reply;

  Call(std::shared_ptr<Attempt> attempt, Request request, Callback<Reply> done)
      : attempt{std::move(attempt)}, request{std::move(request)}, done{std::move(done)} {}

  void send(rpc::Link& link, std::shared_ptr<Errand> self) override {
    rpc::Work& work = work_of(request);
    work = attempt->work_for(std::move(work.resource));
    link.call(request, [this, self = std::move(self)](Result<Reply> reply) {
      if (!done) return;
      if (!reply) return attempt->on_failure_at(work_of(request).resource, reply.failure());
      if (!attempt->note_branch(work_of(request).resource, reply->branch)) return;
      attempt->finish(*this);
      std::exchange(done, nullptr)(std::move(reply));
    });
  }

  void fail(const Failure& why) override { std::exchange(done, nullptr)(why); }

  std::shared_ptr<Attempt> attempt;
  Request request;
  Callback<Reply> done;
};

template <class Request>
void Attempt::call(Request request, Access access, Callback<typename Request::Reply> done) {
  if (const Result<> valid = check_bounds(request); !valid) abort(valid.failure());
  const std::string store = work_of(request).resource;
  start(store, access,
        std::make_shared<Call<Request>>(shared_from_this(), std::move(request), std::move(done)));
}

template <class T, class Step>
void Attempt::work_at(LocalResource& resource, Access access, Step step, Callback<T> done) {
  ++local_calls_;
  Callback<T> reply = [self = shared_from_this(),
                       done = std::move(done)](Result<T> result) mutable {
    --self->local_calls_;
    if (!result) self->abort(result.failure());
    if (self->doom_) return done(*self->doom_);
    done(std::move(result));
  };
  at_branch(
      resource, access,
      [step = std::move(step), reply = std::move(reply)](Result<host::Branch*> branch) mutable {
        if (!branch) return reply(branch.failure());
        step(**branch, std::move(reply));
      });
}

}  // namespace assent::client
