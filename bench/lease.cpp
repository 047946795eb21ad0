#include <assent/leases.h>

#include "deployment.h"

namespace assent::bench {
namespace {

class Leasing final : public Workload {
 public:
  explicit Leasing(const WorkloadOptions& options)
      : deployment_{options, {}}, has_one_key_{options.one_key} {}

  void run(Random& random) override {
    const std::string owner = owner_of(random);
    leases_.unlock(granted(leases_.lock(has_one_key_ ? "key" : owner, owner)));
  }

  Awaitable<> async_run(Random& random) override {
    const std::string owner = owner_of(random);
    const std::string key = has_one_key_ ? "key" : owner;
    const Lease lease = granted(co_await leases_.async_lock(key, owner));
    co_await leases_.async_unlock(lease);
  }

  /// Each grant takes one token.
  void verify(std::int64_t operations) override {
    const std::int64_t grants = granted(leases_.lock("last", "last")).token - 1;
    if (grants != operations || leases_.list().size() != 1)
      throw std::runtime_error{
          fmt::format("{} locks and unlocks made {} grants, or left a lease", operations, grants)};
  }

 private:
  /// Each client has a generator of its own.
  static std::string owner_of(const Random& random) {
    return fmt::format("{}", static_cast<const void*>(&random));
  }

  static Lease granted(LeaseResult result) {
    if (!result) throw std::runtime_error{"a lease was not granted"};
    return std::move(result.lease);
  }

  Deployment deployment_;
  bool has_one_key_;
  Client client_ = deployment_.client();
  Leases leases_{client_};
};

}  // namespace

std::unique_ptr<Workload> make_lease(const WorkloadOptions& options) {
  return std::make_unique<Leasing>(options);
}

}  // namespace assent::bench
