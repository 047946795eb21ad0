#include <atomic>

#include <assent/lease/requests.h>

namespace assent {

/// Works on the loop. It holds itself while a renewal is under way, and so may outlive its
/// `Renewal`.
class Renewal::Renewer : public std::enable_shared_from_this<Renewer> {
 public:
  Renewer(client::Agent& agent, const Lease& lease, Duration max_duration)
      : agent_{agent},
        lease_{lease},
        max_duration_{max_duration},
        valid_until_{lease.valid_until},
        next_{agent.loop(), [this] { renew(); }},
        expiry_{agent.loop(), [this] { lose(); }} {}

  /// These two are for any thread. After a pause, the clock knows before the loop does.
  bool is_lost() {
    if (agent_.loop().now() >= valid_until_.load()) is_lost_ = true;
    return is_lost_;
  }
  std::stop_token lost() const { return lost_.get_token(); }

  void schedule() {
    expiry_.at(lease_.valid_until);
    // An earlier grant may have left it far longer than that, and it can still be broken.
    next_.at(std::min(lease_.valid_until - 2 * max_duration_ / 3,
                      agent_.loop().now() + max_duration_ / 3));
  }

  void stop() {
    is_stopped_ = true;
    next_.cancel();
    expiry_.cancel();
  }

 private:
  void renew() {
    if (is_lost()) return lose();
    lease::renew(agent_, lease_, max_duration_, lease_.valid_until,
                 [self = shared_from_this()](const Result<Lease>& renewed) {
                   if (self->is_stopped_) return;
                   if (!renewed || self->is_lost()) return self->lose();
                   self->lease_ = *renewed;
                   self->valid_until_ = renewed->valid_until;
                   self->schedule();
                 });
  }

  void lose() {
    stop();
    is_lost_ = true;
    agent_.run_in_background([lost = lost_]() mutable { lost.request_stop(); });
  }

  client::Agent& agent_;
  Lease lease_;
  Duration max_duration_;
  std::atomic<Instant> valid_until_;
  std::atomic<bool> is_lost_ = false;
  std::stop_source lost_;
  bool is_stopped_ = false;
  io::Timer next_;
  io::Timer expiry_;
};

Renewal::Renewal(std::shared_ptr<client::Agent> agent, const Lease& lease, Duration max_duration)
    : agent_{std::move(agent)}, renewer_{std::make_shared<Renewer>(*agent_, lease, max_duration)} {
  agent_->loop().post([renewer = renewer_] { renewer->schedule(); });
}

Renewal::~Renewal() {
  if (renewer_) agent_->loop().post([renewer = std::move(renewer_)] { renewer->stop(); });
}

bool Renewal::is_lost() const {
  return renewer_->is_lost();
}

std::stop_token Renewal::lost() const {
  return renewer_->lost();
}

}  // namespace assent
