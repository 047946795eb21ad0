#include "leaseholder.h"

namespace assent::sim {
namespace {

using namespace std::chrono_literals;
using client::Access;

rpc::Work at_leases() {
  return {std::string{rpc::leases}};
}

template <class Reply>
Callback<Reply> without_value(Callback<> done) {
  return [done = std::move(done)](const Result<Reply>& reply) mutable {
    done(reply ? Result<>{} : reply.failure());
  };
}

}  // namespace

Leaseholder::Leaseholder(Stage& stage, const std::string& application, int turns)
    : Player{stage, application, turns}, owner_{fmt::format("{}-{}", application, ++stage.scopes)} {
  after(stage_.sim.world().about(think_time), &Leaseholder::begin_turn);
}

void Leaseholder::begin_turn() {
  if (!take_a_turn()) return;
  lead_when_asked_ = stage_.server_lead;
  key_ = fmt::format("key{}", stage_.below(stage_.keys));
  const LeaseOptions options{stage_.any_of<Duration>({20ms, 300ms, 3s}),
                             stage_.any_of<int>({1, 3, 3, 30}), 100ms};
  stage_.one_in(4) ? lock_in_transaction(options) : lock(options);
}

void Leaseholder::lock(const LeaseOptions& options) {
  const auto request =
      std::make_shared<lease::Acquisition>(agent_, lease::request_for(key_, owner_, options));
  const auto has_ended = std::make_shared<bool>();
  if (stage_.one_in(6)) {
    machine_.schedule(
        stage_.sim.world().now() + stage_.sim.world().about(stage_.any_of<Duration>({1ms, 30ms})),
        while_alive([this, request, has_ended] {
          if (*has_ended) return;
          ++stage_.tally["path: a request for a lease was cancelled"];
          request->cancel();
        }));
  }
  request->start(while_alive(
      [this, has_ended, asked = stage_.server_time()](const Result<LeaseResult>& result) {
        *has_ended = true;
        if (!result || !*result) return after(think_time, &Leaseholder::begin_turn);
        on_granted(result->lease, asked);
        believe(result->lease);
        after(think_time, &Leaseholder::use);
      }));
}

void Leaseholder::lock_in_transaction(const LeaseOptions& options) {
  const auto is_granted = std::make_shared<bool>();
  const auto step = [this, options, is_granted](client::Attempt& attempt, Callback<> done) {
    auto note = while_alive([this, is_granted, asked = stage_.server_time()](const Lease& lease) {
      *is_granted = true;
      on_granted(lease, asked);
    });
    lease::lock(attempt, lease::request_for(key_, owner_, options),
                [note, done = std::move(done)](const Result<LeaseResult>& result) mutable {
                  if (result && *result) note(result->lease);
                  done(result ? Result<>{} : result.failure());
                });
  };
  transact(step, [this, is_granted](const TxId&, Instant, Outcome outcome) {
    if (outcome != Outcome::committed || !*is_granted)
      return after(think_time, &Leaseholder::begin_turn);
    believe(lease_);
    after(think_time, &Leaseholder::use);
  });
}

void Leaseholder::on_granted(const Lease& lease, Instant asked) {
  ++stage_.tally["leases"];
  stage_.say("{} has {} with token {}", owner_, key_, lease.token);
  lease_ = lease;
  holding_ = stage_.history.holdings.size();
  stage_.history.holdings.push_back(
      {key_, owner_, lease.token, asked, stage_.server_time(), asked});
}

/// If the server's clock has jumped since the lease was asked for, it has that much less to run.
void Leaseholder::believe(const Lease& lease) {
  check::Holding& holding = stage_.history.holdings[holding_];
  const Duration left =
      lease.valid_until - machine_.now() + (stage_.plant == Plant::overstayed_lease ? 1s : 0s);
  holding.until = stage_.sim.world().now() + left + lead_when_asked_;
}

void Leaseholder::use() {
  switch (stage_.below(8)) {
    case 0:
      return renew();
    case 1:
      return after(stage_.any_of<Duration>({30ms, 400ms}), &Leaseholder::write);
    case 2:
      return after(think_time, &Leaseholder::begin_turn);
    case 3:
    case 4:
      return write();
    default:
      return unlock();
  }
}

void Leaseholder::renew() {
  lead_when_asked_ = stage_.server_lead;
  lease::renew(agent_, lease_, 300ms, machine_.now() + 1s,
               while_alive([this](const Result<Lease>& renewed) {
                 if (!renewed && renewed.failure().kind == ErrorKind::lease_lost)
                   ++stage_.tally["path: a renewal came too late"];
                 if (renewed) believe(*renewed);
                 after(think_time, renewed ? &Leaseholder::use : &Leaseholder::begin_turn);
               }));
}

void Leaseholder::write() {
  const auto step = [lease = lease_, store = stage_.any_of(stage_.stores),
                     requires_it = stage_.plant != Plant::unfenced_write](client::Attempt& attempt,
                                                                          Callback<> done) {
    auto put = [&attempt, call = rpc::Put{{store}, lease.key},
                done = std::move(done)](const Result<rpc::LeaseReply>& held) mutable {
      if (!held) return done(held.failure());
      attempt.call(call, Access::write, without_value<rpc::Value>(std::move(done)));
    };
    if (!requires_it) return put({});
    attempt.call(rpc::RequireLease{at_leases(), lease.key, lease.owner, lease.token}, Access::write,
                 std::move(put));
  };
  transact(step, [this](const TxId& tx, Instant asked, Outcome outcome) {
    if (outcome == Outcome::committed)
      stage_.history.fenced_commits.push_back({tx, key_, lease_.token, asked});
    after(think_time, &Leaseholder::use);
  });
}

void Leaseholder::unlock() {
  for (check::Holding& holding : stage_.history.holdings) {
    if (holding.token == lease_.token && holding.owner == owner_)
      holding.until = std::min(holding.until, stage_.server_time());
  }
  stage_.say("{} unlocks {}", owner_, key_);
  if (!stage_.one_in(4))
    return lease::unlock(agent_, lease_, while_alive([this](const Result<>&) {
                           after(think_time, &Leaseholder::begin_turn);
                         }));

  const auto step = [call = rpc::UnlockLease{at_leases(), key_, owner_, lease_.token}](
                        client::Attempt& attempt, Callback<> done) {
    attempt.call(call, Access::write, without_value<rpc::LeaseReply>(std::move(done)));
  };
  transact(step,
           [this](const TxId&, Instant, Outcome) { after(think_time, &Leaseholder::begin_turn); });
}

/// `done` hears when the commit was asked for.
void Leaseholder::transact(const Step& step,
                           const std::function<void(const TxId&, Instant, Outcome)>& done) {
  agent_.mint(while_alive([this, step, done](const Result<TxId>& id) {
    if (!id) return done({}, {}, Outcome::aborted);
    attempt_ = new_attempt(*id);
    step(*attempt_, while_alive([this, done, tx = *id](const Result<>&) {
      const auto commit = [this, done, tx] {
        if (stage_.one_in(8)) attempt_->abort({ErrorKind::aborted, "it changed its mind"});
        attempt_->commit({}, while_alive([done, tx, asked = stage_.server_time()](
                                             const Result<rpc::Verdict>& verdict) {
                           done(tx, asked, verdict->outcome);
                         }));
      };
      machine_.schedule(stage_.sim.world().now() + stage_.any_of<Duration>({100us, 100us, 40ms}),
                        while_alive(commit));
    }));
  }));
}

}  // namespace assent::sim
