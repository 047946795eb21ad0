#include <deque>
#include <future>
#include <thread>

#include <assent/leases.h>
#include <assent/local/cluster.h>
#include <assent/lock_manager.h>
#include <assent/store.h>

#include "rounds.h"

namespace assent::bench {
namespace {

using namespace std::chrono_literals;

void locks_in_a_transaction() {
  for (const int count : {10'000, 100'000, 1'000'000}) {
    LockManager manager{"bench"};
    std::size_t most_held = 0;
    const double time = microseconds_for([&] {
      LockManager::Owner owner{manager, {}};
      Random random;
      for (int i = 0; i < count; ++i) {
        manager.lock(owner, {std::to_string(random())}, {}, [](const Result<>&) {});
        most_held = std::max(most_held, manager.size());
      }
    });
    say("{:>7} locks in a transaction: {:.0f} us, at most {} in memory", count, time, most_held);
  }
}

void overlapping_ranges() {
  for (const int count : {400, 4000, 40'000}) {
    LockManager manager{"bench"};
    const double time = microseconds_for([&] {
      LockManager::Owner owner{manager, {}};
      for (int i = 0; i < count; ++i) {
        manager.try_lock(
            owner, {fmt::format("{:06}", i), LockMode::shared, fmt::format("{:06}", i + count)});
      }
    });
    say("{:>7} ranges that all overlap: {:.0f} us", count, time);
  }
}

void waiters_on_a_key() {
  for (const int count : {1'000, 10'000, 100'000}) {
    LockManager manager{"bench"};
    const double time = microseconds_for([&] {
      std::deque<LockManager::Owner> owners;
      for (int i = 0; i < count; ++i) {
        LockManager::Owner& owner = owners.emplace_back(manager, TxId{.sequence = i});
        manager.try_lock(owner, std::to_string(i), LockMode::exclusive);
        manager.lock(owner, {"hot"}, {}, [](const Result<>&) {});
      }
      while (!owners.empty()) owners.pop_front();
    });
    say("{:>7} waiters on a key: {:.0f} us to queue and serve them", count, time);
  }
}

void hot_keys() {
  const std::vector<std::pair<std::string, WorkloadOptions>> cases{
      {"two stores, one order", {.rows = 5}},
      {"one store, either order", {.rows = 5, .both_ways = true, .one_store = true}},
      {"two stores, either order", {.rows = 5, .both_ways = true}}};
  for (const auto& [name, options] : cases) {
    const auto workload = make_transfer(options);
    std::int64_t operations = 0;
    for (const int clients : {1, 8, 64}) {
      const Measurement result = measure(*workload, {Load::Style::clients, clients}, 2s);
      operations += result.operations;
      say("ten hot keys, {}, {:>2} clients: {:.0f} a second, p99 {:.0f} ms; the slowest client did "
          "{} of {}",
          name, clients, result.per_second, result.p99_us / 1000, result.fewest_by_a_client,
          result.operations);
    }
    workload->verify(operations);
  }
}

void deadlocks_across_processes() {
  constexpr int count = 50;
  const local::Cluster cluster{{"east", "west"}};
  Client client = cluster.client();
  const Store east{client, "east"};
  const Store west{client, "west"};
  std::vector<float> times_us;
  for (int i = 0; i < count; ++i) {
    std::this_thread::sleep_for(
        110ms);  // Or the detector is still on the alert after the last one.
    Transaction old = client.begin();
    Transaction young = client.begin();
    east.put(old, "k", "v");
    west.put(young, "k", "v");
    auto victim = std::async(std::launch::async, [&] { east.put(young, "k", "v"); });
    times_us.push_back(static_cast<float>(microseconds_for([&] { west.put(old, "k", "v"); })));
    victim.wait();
    old.commit();
  }
  const Measurement result = summarize(count, 1s, times_us);
  say("a deadlock across two stores is broken in {:.0f} ms at the median, and {:.0f} ms at worst",
      result.p50_us / 1000, std::ranges::max(times_us) / 1000);
}

/// From the call to unlock until the next in line has its answer, through separate connections.
void lease_hand_over() {
  constexpr int count = 2000;
  const local::Cluster cluster;
  std::array clients{cluster.client(), cluster.client()};
  const std::array sides{Leases{clients[0]}, Leases{clients[1]}};
  Lease held = sides[0].lock("key", "0").lease;
  std::vector<float> times_us;
  for (std::size_t turn = 1; turn <= count; ++turn) {
    auto next = std::async(std::launch::async, [&] {
      Lease lease = sides.at(turn % 2).lock("key", std::to_string(turn)).lease;
      return std::pair{std::move(lease), std::chrono::steady_clock::now()};
    });
    while (sides[0].list().size() < 2) std::this_thread::yield();
    const Instant start = std::chrono::steady_clock::now();
    sides.at(1 - turn % 2).unlock(held);
    Instant granted;
    std::tie(held, granted) = next.get();
    times_us.push_back(std::chrono::duration<float, std::micro>{granted - start}.count());
  }
  const Measurement result = summarize(count, 1s, times_us);
  say("a lease is handed over in {:.0f} us at the median, and {:.0f} us at p99", result.p50_us,
      result.p99_us);
}

}  // namespace

void run_contention() {
  locks_in_a_transaction();
  overlapping_ranges();
  waiters_on_a_key();
  hot_keys();
  deadlocks_across_processes();
  lease_hand_over();
}

}  // namespace assent::bench
