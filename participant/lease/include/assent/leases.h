#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <assent/client.h>
#include <assent/rpc/lease_messages.h>

namespace assent {

struct LeaseOptions {
  /// After this long, unless it is renewed, the lease is as good as unlocked.
  Duration max_duration = std::chrono::seconds{30};

  /// A request waits in line for `attempts - 1` delays, and is woken as soon as its turn comes.
  int attempts = 31;
  Duration delay = std::chrono::seconds{1};
};

/// One grant of a key. It is a plain value: any process that has its key and owner may use it.
struct Lease {
  std::string key;
  std::string owner;
  /// Higher than any that was granted before it. Zero means whichever the owner has.
  std::int64_t token = 0;
  /// By this process's steady clock, it will not expire before this.
  Instant valid_until;
};

struct LeaseResult {
  /// Finished or timeout.
  LeaseState state = LeaseState::timeout;
  Lease lease;

  /// Success, or else failure.
  explicit operator bool() const { return state == LeaseState::finished; }
};

/// Renews a lease in the background until it is destroyed, which does not unlock it.
class Renewal {
 public:
  Renewal(Renewal&&) noexcept = default;
  Renewal& operator=(Renewal&&) = delete;
  ~Renewal();

  /// A renewal was refused, or none has been answered in time. It never becomes false again.
  bool is_lost() const;

  /// The same as a signal. Its callbacks run on a thread of the client's.
  std::stop_token lost() const;

 private:
  friend class Leases;
  class Renewer;

  Renewal(std::shared_ptr<client::Agent> agent, const Lease& lease, Duration max_duration);

  std::shared_ptr<client::Agent> agent_;
  std::shared_ptr<Renewer> renewer_;
};

/// A handle to the coordinator's lease locks: mutexes that outlive transactions, connections and
/// restarts. Any thread may use it, for as long as its client lasts.
///
/// What is asked of a lease that its owner no longer holds throws `LeaseLost`.
class Leases {
 public:
  explicit Leases(Client& client) : client_{&client} {}

  /// A name that no one else has.
  static std::string new_owner();

  /// An owner that already holds the key succeeds at once, and keeps its token. If the coroutine is
  /// cancelled, or this throws, whatever the request was granted is released.
  LeaseResult lock(std::string_view key, std::string_view owner,
                   const LeaseOptions& options = {}) const;
  Awaitable<LeaseResult> async_lock(std::string_view key, std::string_view owner,
                                    LeaseOptions options = {}) const;

  void unlock(const Lease& lease) const;
  Awaitable<> async_unlock(const Lease& lease) const;

  /// Makes it last for at least `max_duration` from now.
  Lease renew(const Lease& lease, Duration max_duration) const;
  Awaitable<Lease> async_renew(const Lease& lease, Duration max_duration) const;

  /// Renews it now, and then at each third of `max_duration`.
  Renewal keep(const Lease& lease, Duration max_duration) const;
  Awaitable<Renewal> async_keep(const Lease& lease, Duration max_duration) const;

  // In a transaction. With an `AsyncTransaction` these are awaited.

  /// The transaction commits only if the lease is still held, and the key then passes to no one
  /// else until every resource has applied the commit.
  template <std::derived_from<TransactionBase> Tx>
  auto require(Tx& tx, const Lease& lease) const {
    return tx.template run<rpc::LeaseReply, void>(requiring(tx, lease));
  }

  /// Takes the lease now and requires it. If the transaction aborts, it is released, unless the
  /// owner had it already. Running out of attempts does not doom the transaction.
  template <std::derived_from<TransactionBase> Tx>
  auto lock(Tx& tx, std::string_view key, std::string_view owner, LeaseOptions options = {}) const {
    return tx.run(locking(tx, key, owner, options));
  }

  /// Requires the lease, and releases it if the transaction commits.
  template <std::derived_from<TransactionBase> Tx>
  auto unlock(Tx& tx, const Lease& lease) const {
    return tx.template run<rpc::LeaseReply, void>(unlocking(tx, lease));
  }

  // For operators

  /// In order of key: its holder, and then the first thousand of its waiters.
  std::vector<LeaseClaim> list() const;

  /// Ends someone else's lease. The server logs that, with the reason.
  void break_open(std::string_view key, std::string_view reason) const;

 private:
  client::Agent& agent() const { return client_->agent(); }
  const std::shared_ptr<client::Attempt>& attempt_of(TransactionBase& tx) const;
  io::Operation<rpc::LeaseReply> requiring(TransactionBase& tx, const Lease& lease) const;
  io::Operation<LeaseResult> locking(TransactionBase& tx, std::string_view key,
                                     std::string_view owner, const LeaseOptions& options) const;
  io::Operation<rpc::LeaseReply> unlocking(TransactionBase& tx, const Lease& lease) const;

  Client* client_;
};

}  // namespace assent
