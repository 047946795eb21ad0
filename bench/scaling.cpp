#include <algorithm>

#include <assent/local/cluster.h>
#include <assent/local/etcd_cluster.h>
#include <assent/store.h>

#include "rounds.h"

namespace assent::bench {
namespace {

/// Adds 1 to a random row in each of two stores.
class Additions final : public Workload {
 public:
  explicit Additions(const local::Cluster& cluster) : client_{cluster.client()} {}

  void run(Random& random) override {
    const std::string key = any_key(random);
    client_.atomically([&](Transaction& tx) { east_.add(tx, key, 1), west_.add(tx, key, 1); },
                       {.retries = 1000, .retry_delay = std::chrono::milliseconds{10}});
  }

  Awaitable<> async_run(Random& random) override {
    const std::string key = any_key(random);
    co_await client_.async_atomically([&](AsyncTransaction& tx) -> Awaitable<> {
      co_await east_.add(tx, key, 1);
      co_await west_.add(tx, key, 1);
    });
  }

 private:
  static std::string any_key(Random& random) { return std::to_string(random() % 100'000); }

  Client client_;
  Store east_{client_, "east"};
  Store west_{client_, "west"};
};

void print_costs(local::Cluster& cluster, std::map<std::string, local::Process*> processes) {
  for (const char* store : {"east", "west"}) processes[store] = &cluster.process(store);
  for (const std::string& node : cluster.nodes()) processes[node] = &cluster.process(node);
  Additions workload{cluster};
  for (const int in_flight : {64, 1024}) {
    std::map<std::string, Duration> before;
    for (const auto& [name, process] : processes) before[name] = process->processor_time();
    const Measurement result =
        measure(workload, {Load::Style::in_flight, in_flight}, std::chrono::seconds{5});
    say("  {} in flight: {:.0f} a second, and of a processor for each commit:", in_flight,
        result.per_second);
    for (const auto& [name, process] : processes) {
      const std::chrono::duration<double, std::micro> used =
          process->processor_time() - before[name];
      say("    {:<12}{:6.1f} us", name, used.count() / static_cast<double>(result.operations));
    }
  }
}

local::Process& leader_of(local::EtcdCluster& etcd) {
  for (std::size_t member = 0; member < etcd.size(); ++member) {
    if (etcd.port(member)
            .exchange("GET /metrics HTTP/1.0\r\n\r\n")
            .contains("\netcd_server_is_leader 1"))
      return etcd.process(member);
  }
  throw std::runtime_error{"etcd has no leader"};
}

/// With `etcd`, its leader is frozen too.
void print_failover(local::Cluster& cluster, const char* fault, int signal,
                    local::EtcdCluster* etcd = nullptr) {
  Additions workload{cluster};
  Random random;
  std::vector<double> seconds;
  for (int round = 0; round < 9; ++round) {
    measure(workload, {Load::Style::clients, 1}, std::chrono::milliseconds{1000 + 30 * round});
    const std::string leader = cluster.leader();
    const local::Process* const frozen = etcd == nullptr ? nullptr : &leader_of(*etcd);
    if (frozen != nullptr) frozen->signal(SIGSTOP);
    cluster.process(leader).signal(signal);
    const Instant lost = std::chrono::steady_clock::now();
    if (signal == SIGTERM) cluster.process(leader).wait();
    workload.run(random);
    seconds.push_back(
        std::chrono::duration<double>{std::chrono::steady_clock::now() - lost}.count());
    if (frozen != nullptr) frozen->signal(SIGCONT);
    cluster.start(leader);
  }
  std::ranges::sort(seconds);
  say("from {} to the next commit: {:.2f} s, and at worst {:.2f} s", fault,
      seconds[seconds.size() / 2], seconds.back());
}

}  // namespace

void run_scaling() {
  {
    say("one node");
    local::Cluster alone{{"east", "west"}};
    print_costs(alone, {});
  }
  local::EtcdCluster etcd{3};
  local::Cluster group{local::Cluster::Group{etcd}, {"east", "west"}};
  say("a group, led by {}", group.leader());
  print_costs(
      group,
      {{"etcd-1", &etcd.process(0)}, {"etcd-2", &etcd.process(1)}, {"etcd-3", &etcd.process(2)}});
  print_failover(group, "kill -9 of the leader", SIGKILL);
  print_failover(group, "SIGSTOP of the leader", SIGSTOP);
  print_failover(group, "SIGSTOP of it and of etcd's", SIGSTOP, &etcd);
  print_failover(group, "SIGTERM of the leader", SIGTERM);
}

}  // namespace assent::bench
