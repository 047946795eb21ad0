#include <array>

#include <assent/sql/database.h>

#include "deployment.h"
#include "legs.h"

namespace assent::bench {
namespace {

class Sql final : public Workload {
 public:
  Sql(const WorkloadOptions& options, Banks::Kind kind)
      : options_{options},
        update_{kind == Banks::Kind::postgres
                    ? "UPDATE accounts SET balance = balance + $1 WHERE id = $2"
                    : "UPDATE accounts SET balance = balance + ? WHERE id = ?"},
        banks_{kind, options.rows} {}

  void run(Random& random) override {
    client_.atomically([this, legs = choose_legs(random, options_)](Transaction& tx) {
      if (!options_.executes) return queue(tx, legs);
      for (const Leg& leg : legs) databases_.at(leg.side).execute(tx, update_, leg.amount, leg.row);
    });
  }

  Awaitable<> async_run(Random& random) override {
    return client_.async_atomically(
        [this, legs = choose_legs(random, options_)](AsyncTransaction& tx) -> Awaitable<> {
          if (!options_.executes) co_return queue(tx, legs);
          for (const Leg& leg : legs)
            co_await databases_.at(leg.side).execute(tx, update_, leg.amount, leg.row);
        });
  }

  void verify(std::int64_t operations) override {
    check_books(operations, -banks_.total(0), banks_.total(1));
  }

 private:
  void queue(TransactionBase& tx, const std::array<Leg, 2>& legs) const {
    for (const Leg& leg : legs) databases_.at(leg.side).queue(tx, update_, leg.amount, leg.row);
  }

  WorkloadOptions options_;
  std::string_view update_;
  Banks banks_;
  Deployment deployment_{options_, {}, &banks_};
  Client client_ = deployment_.client();
  std::array<sql::Database, 2> databases_{
      {{client_, banks_.source(0)}, {client_, banks_.source(1)}}};
};

}  // namespace

std::unique_ptr<Workload> make_sql(const WorkloadOptions& options, Banks::Kind kind) {
  return std::make_unique<Sql>(options, kind);
}

}  // namespace assent::bench
