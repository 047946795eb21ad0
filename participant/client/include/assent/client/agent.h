#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <assent/client/locator.h>
#include <assent/client/refusals.h>
#include <assent/host/phase_two_gap.h>
#include <assent/host/resource_backend.h>
#include <assent/host/uplink.h>
#include <assent/rpc/credential.h>
#include <assent/rpc/link.h>

namespace assent::client {

/// A user's resource, or a database's deputy, hosted by this client.
struct LocalResource {
  LocalResource(io::Loop& loop, const std::string& name, std::unique_ptr<host::Backend> backend)
      : backend{std::move(backend)}, host{loop, name, *this->backend}, gap{loop, host} {}

  LocalResource(io::Loop& loop, const std::string& name, std::shared_ptr<Resource> resource,
                host::Introduction introduction, const HostOptions& options)
      : LocalResource{loop, name,
                      std::make_unique<host::ResourceBackend>(loop, name, std::move(resource),
                                                              std::move(introduction), options)} {}

  std::unique_ptr<host::Backend> backend;
  host::Host host;
  host::PhaseTwoGap gap;
  std::optional<host::Uplink> uplink;
};

/// What a client's transactions share: its connections, and the resources that it hosts. Except
/// where noted, it is for its loop's thread only.
class Agent final : private rpc::Link::Observer {
 public:
  Agent(io::Loop& loop, rpc::Route coordinator);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  io::Loop& loop() { return loop_; }
  rpc::Link& coordinator() { return coordinator_; }
  Locator& stores() { return stores_; }
  Refusals& refusals() { return refusals_; }

  /// Fails while the coordinator is too far behind for anything new to be begun.
  Result<> check_room() const;

  /// A new id, if connected and there is room. Callable from any thread.
  std::optional<TxId> try_mint();

  /// For the token of a transaction that it minted. Callable from any thread.
  std::int64_t seal(const TxId& tx);

  /// Connects first, if need be.
  void mint(Callback<TxId> done);

  /// Whether the connection that `tx` was minted on is still open.
  bool owns(const TxId& tx) const;

  /// Makes a call to the coordinator, connecting first if need be.
  template <class Call>
  void ask(Call call, Callback<typename Call::Reply> done) {
    refusals_.send();  // The call may be about one of them.
    coordinator_.connect(
        [this, call = std::move(call), done = std::move(done)](const Result<>& up) mutable {
          if (!up) return done(up.failure());
          coordinator_.call(call, std::move(done));
        });
  }

  /// Calls `ask(link, reply)` on each new connection, until the reply is not that the coordinator
  /// is unavailable, or `deadline` has passed. A client that has never connected tries only once.
  template <class T>
  using Ask = std::move_only_function<void(rpc::Link&, Callback<T>)>;
  template <class T>
  void persist(Ask<T> ask, Instant deadline, Callback<T> done);

  /// Before trying something again. At once, if the client shuts down.
  void after_a_pause(Task task);

  /// Not zero, and not one that any other client has.
  std::int64_t unique_number() { return ++last_number_; }

  /// Puts `question` to the coordinator, through any number of reconnections, until the outcome is
  /// no longer pending. At `deadline` the outcome is unknown.
  using Question = std::variant<rpc::Abort, rpc::AskOutcome>;
  void inquire(Question question, Instant deadline,
               std::move_only_function<void(rpc::Verdict)> done);

  /// Calls `done` once the resource is attached, or has been refused and dropped, or if the
  /// coordinator cannot be reached; in that last case it stays hosted and attaches later.
  void host(std::unique_ptr<LocalResource> resource, Callback<LocalResource*> done);

  /// The same without waiting. It stays hosted, and keeps trying, even if it is refused.
  Result<LocalResource*> add_local(std::unique_ptr<LocalResource> resource,
                                   std::function<void(const Result<>&)> on_attempt);
  LocalResource* find_local(const std::string& name);

  /// Runs a user's code, which may block, away from the loop.
  void run_in_background(Task task);

  /// Fails everything in flight. Returns the threads that run users' code, to be joined by a thread
  /// other than the loop's, since that code may be waiting for the loop.
  std::vector<std::unique_ptr<io::Worker>> shut_down();

 private:
  struct Inquiry;

  void on_connected() override;
  void on_disconnected() override;
  void put_question(const std::shared_ptr<Inquiry>& inquiry);
  void resume();
  void give_up(Inquiry& inquiry);
  void end_inquiry(Inquiry& inquiry, rpc::Verdict verdict);

  io::Loop& loop_;
  rpc::Link coordinator_;
  Locator stores_;
  Refusals refusals_{loop_, coordinator_};
  std::map<std::string, std::unique_ptr<LocalResource>> resources_;
  std::list<std::shared_ptr<Inquiry>> inquiries_;
  std::unique_ptr<io::Worker> background_;
  std::vector<Task> paused_;
  io::Timer resume_;
  std::int64_t last_number_;
  bool has_connected_ = false;
  bool is_shut_down_ = false;
  io::Lifetime lifetime_;

  std::mutex mint_mutex_;
  std::optional<TxId> last_minted_;
  rpc::Secret secret_;
};

template <class T>
void Agent::persist(Ask<T> ask, Instant deadline, Callback<T> done) {
  auto kept = std::make_unique<Ask<T>>(std::move(ask));
  Ask<T>& asking = *kept;
  Callback<T> reply = [this, kept = std::move(kept), deadline,
                       done = std::move(done)](Result<T> result) mutable {
    const bool may_improve = !result && result.failure().kind == ErrorKind::unavailable &&
                             has_connected_ && !is_shut_down_;
    if (!may_improve || loop_.now() >= deadline) return done(std::move(result));
    after_a_pause([this, kept = std::move(kept), deadline, done = std::move(done)]() mutable {
      persist<T>(std::move(*kept), deadline, std::move(done));
    });
  };
  coordinator_.connect([this, &asking, reply = std::move(reply)](const Result<>& up) mutable {
    if (!up) return reply(up.failure());
    asking(coordinator_, std::move(reply));
  });
}

}  // namespace assent::client
