#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <assent/client/agent.h>
#include <assent/client/terms.h>
#include <assent/rpc/bounds.h>

namespace assent::client {

enum class Access : std::uint8_t { read, write };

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

  /// Does work at a store. `request.work.resource` names it, and the rest of `work` is filled in.
  template <class Request>
  void call(Request request, Access access, Callback<typename Request::Reply> done);

  /// Runs `work` on a hosted resource's thread. Whatever happens, `done` waits for it to return.
  void use(LocalResource& resource, Task work, Callback<std::exception_ptr> done);

  /// Takes a lock in a hosted resource's lock manager.
  void lock(LocalResource& resource, const Lock& lock, IfHeld if_held, Callback<bool> done);

  /// Always yields a verdict. A joined service's part ends with the outcome `pending` if it ends
  /// well.
  void commit(const Ending& ending, Callback<rpc::Verdict> done);

  void abort(const Failure& why);

 private:
  struct Member {
    rpc::Enlistment enlistment;
    LocalResource* local = nullptr;
    /// For a joined service: the coordinator has heard of it.
    bool is_announced = false;
    /// It voted read-only here, so the coordinator need never hear of it.
    bool has_left = false;
  };

  /// A call at a store, which ends early if the attempt is doomed.
  struct Errand {
    virtual ~Errand() = default;
    virtual void send(rpc::Link& link, std::shared_ptr<Errand> self) = 0;
    virtual void fail(const Failure& why) = 0;
  };
  template <class Request>
  struct Call;

  Result<> check_open();
  Member& member(const std::string& resource);
  void enlist(const std::string& resource, Access access, Callback<> done);
  void at_branch(LocalResource& resource, Callback<host::Branch*> done);
  void start(const std::string& store, Access access, std::shared_ptr<Errand> errand);
  void describe(rpc::Work& work);
  bool note_branch(const std::string& resource, BranchId branch);
  void finish(const Errand& errand);
  std::vector<rpc::Enlistment> enlistments() const;
  std::vector<std::string> writers() const;

  bool should_prepare_locally() const;
  void prepare_locally();
  void on_local_vote(std::size_t index, const Result<Vote>& vote);
  void request_commit();
  void leave(const Ending& ending);
  void resolve(Failure trouble);
  void conclude(rpc::Verdict verdict);
  void drop_work(Outcome outcome);
  Failure true_cause(const Failure& why) const;
  Failure timed_out() const;

  enum class Stage : std::uint8_t { working, preparing, requested, ended };

  Agent& agent_;
  Terms terms_;
  Stage stage_ = Stage::working;
  std::optional<Failure> doom_;
  absl::InlinedVector<Member, 2> members_;
  absl::InlinedVector<std::shared_ptr<Errand>, 1> errands_;
  int local_calls_ = 0;
  /// Others may have enlisted more than `members_`.
  bool is_shared_ = false;
  Callback<rpc::Verdict> decided_;
  io::Timer deadline_;
};

template <class Request>
struct Attempt::Call final : Errand {
  using Reply = typename Request::Reply;

  Call(std::shared_ptr<Attempt> attempt, Request request, Callback<Reply> done)
      : attempt{std::move(attempt)}, request{std::move(request)}, done{std::move(done)} {}

  void send(rpc::Link& link, std::shared_ptr<Errand> self) override {
    attempt->describe(request.work);
    link.call(request, [this, self = std::move(self)](Result<Reply> reply) {
      if (!done) return;
      if (!reply) return attempt->abort(reply.failure());
      if (!attempt->note_branch(request.work.resource, reply->branch)) return;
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
  if (const Result<> valid = rpc::check_bounds(request); !valid) abort(valid.failure());
  const std::string store = request.work.resource;
  start(store, access,
        std::make_shared<Call<Request>>(shared_from_this(), std::move(request), std::move(done)));
}

}  // namespace assent::client
