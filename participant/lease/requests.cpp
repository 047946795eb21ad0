#include <assent/lease/requests.h>

namespace assent::lease {
namespace {

using rpc::milliseconds;

/// The server counts from when the request arrived, which is no earlier than when it was `sent`.
LeaseResult result_of(const rpc::LockLease& request, const rpc::LeaseReply& reply, Instant sent) {
  return {reply.state, {request.key, request.owner, reply.token, sent + reply.valid_for}};
}

}  // namespace

rpc::LockLease request_for(std::string_view key, std::string_view owner,
                           const LeaseOptions& options) {
  return {.key = std::string{key},
          .owner = std::string{owner},
          .max_duration = std::chrono::ceil<milliseconds>(options.max_duration),
          .attempts = options.attempts,
          .delay = std::chrono::ceil<milliseconds>(options.delay)};
}

void Acquisition::start(Callback<LeaseResult> done) {
  if (const Result<> valid = rpc::check_bounds(request_); !valid) return done(valid.failure());
  if (const Result<> room = agent_.check_room(); !room) return done(room.failure());
  done_ = std::move(done);
  if (is_cancelled_) return cancel();
  request_.request = agent_.unique_number();

  const Instant gives_up = agent_.loop().now() + rpc::wait_of(request_);
  const auto sent = std::make_shared<Instant>();
  const auto ask = [self = shared_from_this(), gives_up, sent](rpc::Link& link,
                                                               Callback<rpc::LeaseReply> reply) {
    if (self->is_cancelled_) return reply(Failure{ErrorKind::invalid, "it was cancelled"});
    *sent = self->agent_.loop().now();
    self->request_.attempts = 2;
    self->request_.delay = std::chrono::ceil<milliseconds>(std::max(gives_up - *sent, Duration{}));
    link.call(self->request_, std::move(reply));
  };
  agent_.persist<rpc::LeaseReply>(
      ask, gives_up + patience,
      [self = shared_from_this(), sent](const Result<rpc::LeaseReply>& reply) {
        if (!self->done_) return;
        if (!reply && *sent != Instant{}) self->withdraw();
        std::exchange(self->done_, nullptr)(reply ? Result{result_of(self->request_, *reply, *sent)}
                                                  : reply.failure());
      });
}

void Acquisition::cancel() {
  if (!std::exchange(is_cancelled_, true) && request_.request != 0) withdraw();
  if (done_) std::exchange(done_, nullptr)(Failure{ErrorKind::invalid, "it was cancelled"});
}

/// A restart does not end the lease, so it is worth trying for as long as that could last.
void Acquisition::withdraw() {
  const auto ask = [call = rpc::WithdrawLease{request_.key, request_.owner, request_.request}](
                       rpc::Link& link, Callback<> reply) { link.call(call, std::move(reply)); };
  agent_.persist<Nothing>(ask, agent_.loop().now() + request_.max_duration + patience,
                          [](const Result<>&) {});
}

void unlock(client::Agent& agent, const Lease& lease, Callback<> done) {
  const rpc::UnlockLease call{std::nullopt, lease.key, lease.owner, lease.token};
  if (const Result<> valid = rpc::check_bounds(call); !valid) return done(valid);
  const auto ask = [call, is_repeat = false](rpc::Link& link, Callback<> reply) mutable {
    link.call(call, [may_have_worked = std::exchange(is_repeat, true),
                     reply = std::move(reply)](const Result<rpc::LeaseReply>& ended) mutable {
      const bool is_unlocked =
          ended || (may_have_worked && ended.failure().kind == ErrorKind::lease_lost);
      reply(is_unlocked ? Result<>{} : ended.failure());
    });
  };
  agent.persist<Nothing>(ask, agent.loop().now() + patience, std::move(done));
}

void renew(client::Agent& agent, const Lease& lease, Duration max_duration, Instant deadline,
           Callback<Lease> done) {
  const rpc::RenewLease call{lease.key, lease.owner, lease.token,
                             std::chrono::ceil<milliseconds>(max_duration)};
  if (const Result<> valid = rpc::check_bounds(call); !valid) return done(valid.failure());
  const auto ask = [&loop = agent.loop(), call](rpc::Link& link, Callback<Lease> reply) {
    link.call(call, [call, sent = loop.now(),
                     reply = std::move(reply)](const Result<rpc::LeaseReply>& renewed) mutable {
      reply(renewed ? Result{Lease{call.key, call.owner, renewed->token, sent + renewed->valid_for}}
                    : renewed.failure());
    });
  };
  agent.persist<Lease>(ask, deadline, std::move(done));
}

void lock(client::Attempt& attempt, rpc::LockLease request, Callback<LeaseResult> done) {
  request.work = rpc::Work{std::string{rpc::leases}};
  attempt.call(request, client::Access::write,
               [request, sent = attempt.agent().loop().now(),
                done = std::move(done)](const Result<rpc::LeaseReply>& reply) mutable {
                 done(reply ? Result{result_of(request, *reply, sent)} : reply.failure());
               });
}

}  // namespace assent::lease
