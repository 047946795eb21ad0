#pragma once

#include <memory>
#include <string>

#include <assent/lease/requests.h>

#include "player.h"

namespace assent::sim {

/// Takes leases, at once or in a transaction; renews them, writes under them, and unlocks them or
/// lets them expire.
class Leaseholder final : public Player {
 public:
  Leaseholder(Stage& stage, const std::string& application, int turns);

 private:
  using Step = std::function<void(client::Attempt&, Callback<>)>;

  void begin_turn();
  void lock(const LeaseOptions& options);
  void lock_in_transaction(const LeaseOptions& options);
  void on_granted(const Lease& lease, Instant asked);
  void believe(const Lease& lease);
  void use();
  void renew();
  void write();
  void unlock();
  void transact(const Step& step, const std::function<void(const TxId&, Instant, Outcome)>& done);

  std::string owner_;
  std::string key_;
  Lease lease_;
  std::size_t holding_ = 0;
  /// The stage's, when the latest lease or renewal was asked for.
  Duration lead_when_asked_{};
  std::shared_ptr<client::Attempt> attempt_;
};

}  // namespace assent::sim
