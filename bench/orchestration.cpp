#include <atomic>
#include <thread>

#include <assent/client/together.h>
#include <assent/conversations.h>
#include <assent/shapes.h>

#include "deployment.h"
#include "load.h"

namespace assent::bench {
namespace {

using namespace std::chrono_literals;

struct Tally {
  int scopes = 0;
};
BOOST_DESCRIBE_STRUCT(Tally, (), (scopes))

Orchestration<Tally> three_scopes() {
  using namespace shapes;
  const auto count = [](AsyncTransaction&, Tally& tally) -> Awaitable<> {
    co_return void(++tally.scopes);
  };
  return long_running("three", atomic("first", count), atomic("second", count),
                      atomic("third", count));
}

/// The workers are coroutines on a thread of this process, with a connection of their own.
class ThreeScopes final : public Workload {
 public:
  explicit ThreeScopes(const WorkloadOptions& options)
      : deployment_{options, {}}, to_load_{options.waiting} {
    constexpr int loaders = 16;
    run_coroutines(loaders, [this](int /*loader*/) { return load(); });
    if (options.waiting == 0) return;
    const std::jthread bedtime = workers_for(sleeper_);
    while (Conversations{client_}.queues().at(0).messages > 0) std::this_thread::sleep_for(100ms);
  }

  void run(Random& /*random*/) override {
    const std::string id = new_id();
    client_.atomically([&](Transaction& tx) { flows_.start(tx, three_, id, {}); });
    check(flows_.await(three_.name(), id, 1min));
  }

  Awaitable<> async_run(Random& /*random*/) override {
    const std::string id = new_id();
    const Tally fresh;
    co_await client_.async_atomically(
        [&](AsyncTransaction& tx) { return flows_.start(tx, three_, id, fresh); });
    check(co_await flows_.async_await(three_.name(), id, 1min));
  }

  double resident_mb() override {
    return deployment_.cluster()->process(local::Cluster::coordinator).resident_mb();
  }

 private:
  std::string new_id() { return std::to_string(++last_id_); }

  std::jthread workers_for(const Orchestration<Tally>& what) const {
    return std::jthread{[this, &what](const std::stop_token& stop) {
      constexpr int concurrency = 256;
      Client client = deployment_.client();
      client::run_here(Orchestrations{client}.async_work(what, stop, concurrency));
    }};
  }

  static void check(const Instance& instance) {
    if (instance.status != InstanceStatus::finished ||
        Orchestration<Tally>::state_of(instance).scopes != 3)
      throw std::runtime_error{fmt::format("an instance was left as {}", instance.state)};
  }

  Awaitable<> load() {
    while (to_load_ > 0) {
      const int count = std::min(to_load_, 50);
      to_load_ -= count;
      const auto start = [this, count](AsyncTransaction& tx) -> Awaitable<> {
        const Tally fresh;
        for (int each = 0; each < count; ++each)
          co_await flows_.start(tx, sleeper_, new_id(), fresh);
      };
      co_await client_.async_atomically(start);
    }
  }

  Deployment deployment_;
  int to_load_;
  std::atomic<std::int64_t> last_id_ = 0;
  Orchestration<Tally> three_ = three_scopes();
  Orchestration<Tally> sleeper_ = shapes::scope("sleeper", shapes::delay("a day", 24h));
  Client client_ = deployment_.client();
  Orchestrations flows_{client_};
  std::jthread workers_ = workers_for(three_);
};

}  // namespace

std::unique_ptr<Workload> make_orchestration(const WorkloadOptions& options) {
  return std::make_unique<ThreeScopes>(options);
}

}  // namespace assent::bench
