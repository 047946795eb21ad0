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
#include <assent/host/phase_two_gap.h>
#include <assent/host/resource_backend.h>
#include <assent/host/uplink.h>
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

  /// A new id, if connected. Callable from any thread.
  std::optional<TxId> try_mint();

  /// Connects first, if need be.
  void mint(Callback<TxId> done);

  /// Whether the connection that `tx` was minted on is still open.
  bool owns(const TxId& tx) const;

  /// Makes a call to the coordinator, connecting first if need be.
  template <class Call>
  void ask(Call call, Callback<typename Call::Reply> done) {
    coordinator_.connect(
        [this, call = std::move(call), done = std::move(done)](const Result<>& up) mutable {
          if (!up) return done(up.failure());
          coordinator_.call(call, std::move(done));
        });
  }

  /// Puts `question` to the coordinator, through any number of reconnections, until the outcome is
  /// no longer pending. At `deadline` the outcome is unknown.
  using Question = std::variant<rpc::Abort, rpc::AskOutcome>;
  void inquire(Question question, Instant deadline, absl::AnyInvocable<void(rpc::Verdict)> done);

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
  void give_up(Inquiry& inquiry);
  void end_inquiry(Inquiry& inquiry, rpc::Verdict verdict);

  io::Loop& loop_;
  rpc::Link coordinator_;
  Locator stores_;
  std::map<std::string, std::unique_ptr<LocalResource>> resources_;
  std::list<std::shared_ptr<Inquiry>> inquiries_;
  std::unique_ptr<io::Worker> background_;
  bool is_shut_down_ = false;
  io::Lifetime lifetime_;

  std::mutex mint_mutex_;
  std::optional<TxId> last_minted_;
};

}  // namespace assent::client
