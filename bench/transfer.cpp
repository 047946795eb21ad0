#include <assent/store.h>

#include "deployment.h"

namespace assent::bench {
namespace {

class Transfer final : public Workload {
 public:
  Transfer(Placement placement, int rows) : deployment_{placement, {"east", "west"}}, rows_{rows} {
    constexpr int rows_per_transaction = 1000;
    for (int first = 0; first < rows; first += rows_per_transaction) {
      client_.atomically([&](Transaction& tx) {
        for (int row = first; row < std::min(rows, first + rows_per_transaction); ++row) {
          east_.put(tx, key(row), "0");
          west_.put(tx, key(row), "0");
        }
      });
    }
  }

  void run(Random& random) override {
    const auto body = [&](Transaction& tx) {
      east_.add(tx, any_key(random), -1);
      west_.add(tx, any_key(random), 1);
    };
    client_.atomically(body, options);
  }

  Awaitable<> async_run(Random& random) override {
    const auto body = [this, &random](AsyncTransaction& tx) -> Awaitable<> {
      co_await east_.add(tx, any_key(random), -1);
      co_await west_.add(tx, any_key(random), 1);
    };
    return client_.async_atomically(body, options);
  }

  void verify(std::int64_t operations) override {
    client_.atomically([&](Transaction& tx) {
      const std::int64_t left = -total(tx, east_);
      const std::int64_t arrived = total(tx, west_);
      if (left == operations && arrived == operations) return;
      throw std::runtime_error{fmt::format("of {} transfers, {} left and {} arrived", operations, left, arrived)};
    });
  }

 private:
  static constexpr ScopeOptions options{.isolation = Isolation::serializable, .retries = 0};

  static std::string key(int row) { return std::to_string(row); }
  std::string any_key(Random& random) const { return key(std::uniform_int_distribution{0, rows_ - 1}(random)); }

  static std::int64_t total(Transaction& tx, const Store& store) {
    std::int64_t sum = 0;
    for (const Row& row : store.scan(tx, "", "")) sum += std::stoll(row.value);
    return sum;
  }

  Deployment deployment_;
  int rows_;
  Client client_ = deployment_.client();
  Store east_{client_, "east"};
  Store west_{client_, "west"};
};

}  // namespace

std::unique_ptr<Workload> make_transfer(Placement placement, int rows) {
  return std::make_unique<Transfer>(placement, rows);
}

}  // namespace assent::bench
