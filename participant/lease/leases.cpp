#include <atomic>
#include <random>

#include <assent/client/asking.h>
#include <assent/lease/requests.h>

namespace assent {
namespace {

using client::Access;
using lease::Acquisition;

io::Operation<LeaseResult> starting(std::shared_ptr<Acquisition> acquisition) {
  return [acquisition = std::move(acquisition)](Callback<LeaseResult> done) {
    acquisition->start(std::move(done));
  };
}

io::Operation<> releasing(client::Agent& agent, const Lease& lease) {
  return [&agent, lease](Callback<> done) { lease::unlock(agent, lease, std::move(done)); };
}

io::Operation<Lease> renewing(client::Agent& agent, const Lease& lease, Duration max_duration) {
  return [&agent, lease, max_duration](Callback<Lease> done) {
    lease::renew(agent, lease, max_duration, agent.loop().now() + lease::patience, std::move(done));
  };
}

/// A cancellation may cross with the grant. It takes the grant back, so the caller must not see it.
Awaitable<LeaseResult> await_lock(io::Loop& loop, std::shared_ptr<Acquisition> acquisition) {
  const auto is_cancelled = std::make_shared<std::atomic<bool>>();
  client::Visit<LeaseResult> visit{loop, starting(acquisition), [&loop, acquisition, is_cancelled] {
                                     *is_cancelled = true;
                                     loop.post([acquisition] { acquisition->cancel(); });
                                   }};
  co_await visit.wait();
  if (*is_cancelled) raise({ErrorKind::invalid, "the request for a lease was cancelled"});
  co_return value_or_raise(visit.result());
}

}  // namespace

std::string Leases::new_owner() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}{:08x}", entropy(), entropy(), entropy());
}

LeaseResult Leases::lock(std::string_view key, std::string_view owner,
                         const LeaseOptions& options) const {
  return value_or_raise(io::wait_for(
      agent().loop(),
      starting(std::make_shared<Acquisition>(agent(), lease::request_for(key, owner, options)))));
}

Awaitable<LeaseResult> Leases::async_lock(std::string_view key, std::string_view owner,
                                          LeaseOptions options) const {
  return await_lock(agent().loop(), std::make_shared<Acquisition>(
                                        agent(), lease::request_for(key, owner, options)));
}

void Leases::unlock(const Lease& lease) const {
  value_or_raise(io::wait_for(agent().loop(), releasing(agent(), lease)));
}

Awaitable<> Leases::async_unlock(const Lease& lease) const {
  return client::await_value<Nothing, void>(agent().loop(), releasing(agent(), lease));
}

Lease Leases::renew(const Lease& lease, Duration max_duration) const {
  return value_or_raise(io::wait_for(agent().loop(), renewing(agent(), lease, max_duration)));
}

Awaitable<Lease> Leases::async_renew(const Lease& lease, Duration max_duration) const {
  return client::await_value(agent().loop(), renewing(agent(), lease, max_duration));
}

Renewal Leases::keep(const Lease& lease, Duration max_duration) const {
  return {client_->shared_agent(), renew(lease, max_duration), max_duration};
}

Awaitable<Renewal> Leases::async_keep(const Lease& lease, Duration max_duration) const {
  const auto keep = [](std::shared_ptr<client::Agent> agent, Awaitable<Lease> renewing,
                       Duration duration) -> Awaitable<Renewal> {
    const Lease renewed = co_await std::move(renewing);
    co_return Renewal{std::move(agent), renewed, duration};
  };
  return (+keep)(client_->shared_agent(), async_renew(lease, max_duration), max_duration);
}

std::vector<LeaseClaim> Leases::list() const {
  return client::read_pages(agent(), rpc::ListLeases{}, &LeaseClaim::key);
}

void Leases::break_open(std::string_view key, std::string_view reason) const {
  client::ask_and_wait(agent(), rpc::BreakLease{std::string{key}, std::string{reason}});
}

const std::shared_ptr<client::Attempt>& Leases::attempt_of(TransactionBase& tx) const {
  return tx.attempt_for(agent(), rpc::leases);
}

io::Operation<rpc::LeaseReply> Leases::requiring(TransactionBase& tx, const Lease& lease) const {
  return
      [attempt = attempt_of(tx),
       call = rpc::RequireLease{{std::string{rpc::leases}}, lease.key, lease.owner, lease.token}](
          Callback<rpc::LeaseReply> done) { attempt->call(call, Access::write, std::move(done)); };
}

io::Operation<LeaseResult> Leases::locking(TransactionBase& tx, std::string_view key,
                                           std::string_view owner,
                                           const LeaseOptions& options) const {
  return [attempt = attempt_of(tx), call = lease::request_for(key, owner, options)](
             Callback<LeaseResult> done) { lease::lock(*attempt, call, std::move(done)); };
}

io::Operation<rpc::LeaseReply> Leases::unlocking(TransactionBase& tx, const Lease& lease) const {
  return [attempt = attempt_of(tx),
          call = rpc::UnlockLease{rpc::Work{std::string{rpc::leases}}, lease.key, lease.owner,
                                  lease.token}](Callback<rpc::LeaseReply> done) {
    attempt->call(call, Access::write, std::move(done));
  };
}

}  // namespace assent
