#include <mutex>
#include <thread>

#include <assent/admin.h>
#include <assent/leases.h>
#include <assent/store.h>

#include "workload.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr unsigned keys = 3;
constexpr ScopeOptions once{.timeout = 5s, .retries = 0};

/// Takes leases, at once or in a transaction; writes under them, sometimes too late; and unlocks
/// them or lets them expire.
class LeaseWorkload final : public Workload {
 public:
  explicit LeaseWorkload(Client& client) : client_{client} {}

  bool run_scope(std::minstd_rand& random) override {
    try {
      return hold(random);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::invalid && error.kind() != ErrorKind::denied) return false;
      const std::lock_guard lock{mutex_};
      history_.leftovers.push_back(fmt::format("a sound request was refused: {}", error.what()));
      return false;
    }
  }

  check::History& history() override { return history_; }

  std::vector<check::Violation> judge() override {
    for (int wait = 0; wait < 400 && !is_clear(); ++wait) std::this_thread::sleep_for(50ms);
    if (!is_clear()) history_.leftovers.emplace_back("a lease, a waiter or a transaction is left");
    return check::judge(history_);
  }

 private:
  bool hold(std::minstd_rand& random) {
    const std::string key = fmt::format("key{}", random() % keys);
    const std::string owner = Leases::new_owner();
    const LeaseOptions options{
        .max_duration = random() % 2 == 0 ? 20ms : 200ms, .attempts = 3, .delay = 100ms};
    const Instant asked = Clock::now();
    const LeaseResult locked =
        random() % 4 != 0
            ? leases_.lock(key, owner, options)
            : client_.atomically(
                  [&](Transaction& tx) { return leases_.lock(tx, key, owner, options); }, once);
    if (!locked) return false;
    const Lease& lease = locked.lease;
    std::unique_lock lock{mutex_};
    // Only this thread touches it until the end.
    check::Holding& holding = history_.holdings.emplace_back(
        check::Holding{key, owner, lease.token, asked, Clock::now(), lease.valid_until});
    lock.unlock();

    if (random() % 4 == 0) holding.until = leases_.renew(lease, 100ms).valid_until;
    write_under(lease, random);
    if (random() % 30 == 0) return true;
    holding.until = std::min(holding.until, Clock::now());
    if (random() % 4 != 0) {
      leases_.unlock(lease);
    } else {
      client_.atomically([&](Transaction& tx) { leases_.unlock(tx, lease); }, once);
    }
    return true;
  }

  void write_under(const Lease& lease, std::minstd_rand& random) {
    Transaction tx = client_.begin(once);
    leases_.require(tx, lease);
    if (random() % 20 == 0) std::this_thread::sleep_for(30ms);
    stores_.at(random() % stores_.size()).put(tx, lease.key, std::to_string(lease.token));
    const Instant asked = Clock::now();
    tx.commit();
    const std::lock_guard lock{mutex_};
    history_.fenced_commits.push_back({tx.id(), lease.key, lease.token, asked});
  }

  bool is_clear() {
    try {
      return leases_.list().empty() && Admin{client_}.transactions().empty();
    } catch (const PersistenceException&) {
      return false;
    }
  }

  Client& client_;
  Leases leases_{client_};
  std::array<Store, 2> stores_{{{client_, "east"}, {client_, "west"}}};
  std::mutex mutex_;
  check::History history_;
};

}  // namespace

std::unique_ptr<Workload> make_lease_workload(Client& client) {
  return std::make_unique<LeaseWorkload>(client);
}

}  // namespace assent::chaos
