#pragma once

#include <memory>

#include <assent/client/attempt.h>
#include <assent/leases.h>

/// A client's requests about leases, on its loop. Each is harmless to repeat, and is repeated if
/// its connection is lost.
namespace assent::lease {

rpc::LockLease request_for(std::string_view key, std::string_view owner,
                           const LeaseOptions& options);

/// One request for a lease. It keeps itself alive until it ends.
class Acquisition : public std::enable_shared_from_this<Acquisition> {
 public:
  /// Callable from any thread.
  Acquisition(client::Agent& agent, rpc::LockLease request)
      : agent_{agent}, request_{std::move(request)} {}

  void start(Callback<LeaseResult> done);

  /// Fails it; and also after it has succeeded, takes back what it was granted.
  void cancel();

 private:
  void withdraw();

  client::Agent& agent_;
  rpc::LockLease request_;
  Callback<LeaseResult> done_;
  bool is_cancelled_ = false;
};

void unlock(client::Agent& agent, const Lease& lease, Callback<> done);

/// Gives up at `deadline`.
void renew(client::Agent& agent, const Lease& lease, Duration max_duration, Instant deadline,
           Callback<Lease> done);

void lock(client::Attempt& attempt, rpc::LockLease request, Callback<LeaseResult> done);

/// How long a request goes on trying to reach the server, beyond any wait in line.
inline constexpr std::chrono::seconds patience{5};

}  // namespace assent::lease
