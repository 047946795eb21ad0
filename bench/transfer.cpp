#include <algorithm>

#include <assent/store.h>

#include "deployment.h"
#include "legs.h"
#include "load.h"

namespace assent::bench {
namespace {

class Transfer final : public Workload {
 public:
  explicit Transfer(const WorkloadOptions& options)
      : deployment_{options, {"east", "west"}},
        options_{options},
        west_{client_, options.one_store ? "east" : "west"} {
    constexpr int loaders = 512;
    run_coroutines(loaders, [this](int /*loader*/) { return load(); });
  }

  void run(Random& random) override {
    const auto body = [this, legs = choose_legs(random, options_)](Transaction& tx) {
      for (const Leg& leg : legs) store_of(leg).add(tx, key(leg.row, leg.amount), leg.amount);
    };
    client_.atomically(body, serializable);
  }

  Awaitable<> async_run(Random& random) override {
    const auto body = [this,
                       legs = choose_legs(random, options_)](AsyncTransaction& tx) -> Awaitable<> {
      for (const Leg& leg : legs)
        co_await store_of(leg).add(tx, key(leg.row, leg.amount), leg.amount);
    };
    return client_.async_atomically(body, serializable);
  }

  void verify(std::int64_t operations) override {
    client_.atomically([&](Transaction& tx) {
      check_books(operations, -total(tx, east_, "-", "."), total(tx, west_, "+", ","));
    });
  }

  double resident_mb() override {
    local::Cluster* const cluster = deployment_.cluster();
    return cluster == nullptr ? 0 : cluster->process("east").resident_mb();
  }

 private:
  static constexpr ScopeOptions serializable{.isolation = Isolation::serializable};

  /// The sign tells the two sides apart, if they share a store.
  static std::string key(int row, int amount) {
    return (amount < 0 ? '-' : '+') + std::to_string(row);
  }

  const Store& store_of(const Leg& leg) const { return leg.side == 0 ? east_ : west_; }

  Awaitable<> load() {
    constexpr int rows_per_transaction = 100;
    while (loaded_ < options_.rows) {
      const int first =
          std::exchange(loaded_, std::min(options_.rows, loaded_ + rows_per_transaction));
      const auto body = [this, first, end = loaded_](AsyncTransaction& tx) -> Awaitable<> {
        for (int row = first; row < end; ++row) {
          co_await east_.put(tx, key(row, -1), "0");
          co_await west_.put(tx, key(row, 1), "0");
        }
      };
      co_await client_.async_atomically(body);
    }
  }

  static std::int64_t total(Transaction& tx, const Store& store, const char* start,
                            const char* stop) {
    constexpr std::size_t slice = 100'000;
    std::int64_t sum = 0;
    for (Store::Rows rows = store.scan(tx, start, stop, slice); !rows.empty();
         rows = store.scan(tx, rows.back().key + '\0', stop, slice)) {
      for (const Row& row : rows) sum += std::stoll(row.value);
    }
    return sum;
  }

  Deployment deployment_;
  WorkloadOptions options_;
  int loaded_ = 0;
  Client client_ = deployment_.client();
  Store east_{client_, "east"};
  Store west_;
};

}  // namespace

std::unique_ptr<Workload> make_transfer(const WorkloadOptions& options) {
  return std::make_unique<Transfer>(options);
}

}  // namespace assent::bench
