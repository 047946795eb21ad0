#include <assent/store.h>

#include "deployment.h"
#include "load.h"

namespace assent::bench {
namespace {

class Transfer final : public Workload {
 public:
  explicit Transfer(const WorkloadOptions& options)
      : deployment_{options, {"east", "west"}}, rows_{options.rows} {
    constexpr int loaders = 512;
    run_coroutines(loaders, [this](int /*loader*/) { return load(); });
  }

  void run(Random& random) override {
    const auto body = [&](Transaction& tx) {
      east_.add(tx, any_key(random), -1);
      west_.add(tx, any_key(random), 1);
    };
    client_.atomically(body, once);
  }

  Awaitable<> async_run(Random& random) override {
    const auto body = [this, &random](AsyncTransaction& tx) -> Awaitable<> {
      co_await east_.add(tx, any_key(random), -1);
      co_await west_.add(tx, any_key(random), 1);
    };
    return client_.async_atomically(body, once);
  }

  void verify(std::int64_t operations) override {
    client_.atomically([&](Transaction& tx) {
      const std::int64_t left = -total(tx, east_);
      const std::int64_t arrived = total(tx, west_);
      if (left == operations && arrived == operations) return;
      throw std::runtime_error{
          fmt::format("of {} transfers, {} left and {} arrived", operations, left, arrived)};
    });
  }

  double resident_mb() override {
    local::Cluster* const cluster = deployment_.cluster();
    return cluster == nullptr ? 0 : cluster->process("east").resident_mb();
  }

 private:
  static constexpr ScopeOptions once{.isolation = Isolation::serializable, .retries = 0};

  static std::string key(int row) { return std::to_string(row); }
  std::string any_key(Random& random) const {
    return key(std::uniform_int_distribution{0, rows_ - 1}(random));
  }

  Awaitable<> load() {
    constexpr int rows_per_transaction = 100;
    while (loaded_ < rows_) {
      const int first = std::exchange(loaded_, std::min(rows_, loaded_ + rows_per_transaction));
      const auto body = [this, first, end = loaded_](AsyncTransaction& tx) -> Awaitable<> {
        for (int row = first; row < end; ++row) {
          co_await east_.put(tx, key(row), "0");
          co_await west_.put(tx, key(row), "0");
        }
      };
      co_await client_.async_atomically(body);
    }
  }

  static std::int64_t total(Transaction& tx, const Store& store) {
    constexpr std::size_t slice = 100'000;
    std::int64_t sum = 0;
    for (Store::Rows rows = store.scan(tx, "", "", slice); !rows.empty();
         rows = store.scan(tx, rows.back().key + '\0', "", slice)) {
      for (const Row& row : rows) sum += std::stoll(row.value);
    }
    return sum;
  }

  Deployment deployment_;
  int rows_;
  int loaded_ = 0;
  Client client_ = deployment_.client();
  Store east_{client_, "east"};
  Store west_{client_, "west"};
};

}  // namespace

std::unique_ptr<Workload> make_transfer(const WorkloadOptions& options) {
  return std::make_unique<Transfer>(options);
}

}  // namespace assent::bench
