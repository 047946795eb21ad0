#include "load.h"

#include <algorithm>
#include <future>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

namespace assent::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// One client's own random numbers and timings.
class Runner {
 public:
  Runner(Instant stop, std::uint32_t seed) : stop_{stop}, random_{seed} {}

  void run(Workload& workload) {
    while (lap()) workload.run(random_);
  }

  Awaitable<> async_run(Workload& workload) {
    while (lap()) co_await workload.async_run(random_);
  }

  const std::vector<float>& latencies_us() const { return latencies_us_; }

 private:
  /// Ends the timing of one operation, and says whether to start another.
  bool lap() {
    const Instant now = Clock::now();
    if (last_)
      latencies_us_.push_back(std::chrono::duration<float, std::micro>{now - *last_}.count());
    // Each does at least one.
    return !std::exchange(last_, now) || now < stop_;
  }

  Instant stop_;
  std::optional<Instant> last_;
  Random random_;
  std::vector<float> latencies_us_;
};

void run_threads(Workload& workload, std::vector<Runner>& runners) {
  std::vector<std::future<void>> threads;
  threads.reserve(runners.size());
  for (Runner& runner : runners)
    threads.push_back(std::async(std::launch::async, [&] { runner.run(workload); }));
  for (auto& thread : threads) thread.get();
}

}  // namespace

void run_coroutines(int count, absl::FunctionRef<Awaitable<>(int)> make) {
  boost::asio::io_context context{1};
  std::exception_ptr failure;
  for (int number = 0; number < count; ++number) {
    co_spawn(context, make(number), [&](const std::exception_ptr& thrown) {
      if (thrown) failure = thrown;
    });
  }
  context.run();
  if (failure) std::rethrow_exception(failure);
}

Measurement measure(Workload& workload, const Load& load, Duration time) {
  std::mt19937 seeds{std::random_device{}()};
  const Instant start = Clock::now();
  std::vector<Runner> runners;
  runners.reserve(static_cast<std::size_t>(load.count));
  for (int i = 0; i < load.count; ++i) runners.emplace_back(start + time, seeds());
  if (load.style == Load::Style::clients) {
    run_threads(workload, runners);
  } else {
    run_coroutines(load.count, [&](int number) {
      return runners[static_cast<std::size_t>(number)].async_run(workload);
    });
  }
  const std::chrono::duration<double> elapsed = Clock::now() - start;

  std::vector<float> all;
  std::ptrdiff_t fewest = std::numeric_limits<std::ptrdiff_t>::max();
  for (const Runner& runner : runners) {
    all.insert(all.end(), runner.latencies_us().begin(), runner.latencies_us().end());
    fewest = std::min(fewest, std::ssize(runner.latencies_us()));
  }
  Measurement result = summarize(std::ssize(all), elapsed, all);
  result.fewest_by_a_client = fewest;
  return result;
}

}  // namespace assent::bench
