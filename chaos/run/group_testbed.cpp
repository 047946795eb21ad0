#include <algorithm>
#include <deque>
#include <random>
#include <ranges>
#include <thread>

#include <fmt/ranges.h>

#include <assent/admin.h>
#include <assent/local/etcd_cluster.h>
#include <assent/local/proxy.h>

#include "testbed.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;

class GroupTestbed final : public Testbed {
 public:
  explicit GroupTestbed(const Plan& plan)
      : random_{plan.seed},
        stores_{plan.stores},
        cluster_{local::Cluster::Group{etcd_}, plan.stores, plan.coordinator_flags} {
    for (const std::string& node : cluster_.nodes()) {
      from_clients_.try_emplace(node, cluster_.port(node).number());
      for (std::size_t member = 0; member < etcd_.size(); ++member)
        to_etcd_[node].emplace_back(etcd_.port(member).number());
      cluster_.stop(node, SIGTERM);
      start(node);
    }
    await_health();
  }

  local::Cluster& cluster() override { return cluster_; }

  std::string address() const override {
    const auto all =
        from_clients_ | std::views::values | std::views::transform(&local::Proxy::address);
    return fmt::to_string(fmt::join(all, ","));
  }

  /// They come in shuffled rounds, so that even a short run has several kinds.
  Fault inflict() override {
    std::this_thread::sleep_for(500ms);
    if (round_.empty()) {
      round_ = {
          &GroupTestbed::kill_leader,   &GroupTestbed::pause_leader,     &GroupTestbed::wipe,
          &GroupTestbed::cut_from_etcd, &GroupTestbed::cut_from_clients, &GroupTestbed::kill_etcd,
          &GroupTestbed::lose_quorum,   &GroupTestbed::kill_store};
      std::ranges::shuffle(round_, random_);
    }
    Fault fault = (this->*round_.back())();
    round_.pop_back();
    await_health();
    return fault;
  }

 private:
  /// Mostly for long enough that a leader is replaced.
  Duration any_span() {
    return 1ms * static_cast<int>(random_() % 4 == 0 ? random_() % 500 : 2200 + random_() % 1500);
  }

  void start(const std::string& node) {
    local::Cluster::Launch launch;
    for (const local::Proxy& proxy : to_etcd_.at(node))
      launch.etcd += (launch.etcd.empty() ? "http://" : ",http://") + proxy.address();
    cluster_.start(node, launch);
  }

  void kill(const std::string& member) {
    cluster_.process(member).signal(SIGKILL);
    cluster_.check_ending(member, 128 + SIGKILL);
  }

  /// Until each node could take over.
  void await_health() {
    const Instant give_up = std::chrono::steady_clock::now() + 1min;
    for (const std::string& node : cluster_.nodes()) {
      const Client client =
          Client::of_node(cluster_.port(node).address(), cluster_.client_options());
      for (; !is_ready(client); std::this_thread::sleep_for(50ms)) {
        cluster_.check_alive();
        if (std::chrono::steady_clock::now() > give_up)
          throw std::runtime_error{
              fmt::format("{} has not recovered: {}", node, cluster_.last_words(node))};
      }
    }
    cluster_.leader();
  }

  static bool is_ready(const Client& node) {
    try {
      return Admin{node}.status().is_ready;
    } catch (const PersistenceException&) {
      return false;
    }
  }

  Fault kill_leader() {
    const std::string leader = cluster_.leader();
    kill(leader);
    std::this_thread::sleep_for(any_span());
    start(leader);
    return {"kill -9 of the leader", leader};
  }

  Fault pause_leader() {
    const std::string leader = cluster_.leader();
    cluster_.process(leader).signal(SIGSTOP);
    std::this_thread::sleep_for(any_span());
    cluster_.process(leader).signal(SIGCONT);
    return {"SIGSTOP of the leader", leader};
  }

  Fault wipe() {
    const std::string node = random_() % 2 == 0
                                 ? cluster_.leader()
                                 : cluster_.nodes().at(random_() % cluster_.nodes().size());
    kill(node);
    std::filesystem::remove_all(cluster_.data(node));
    start(node);
    return {"wiped disk", node};
  }

  Fault cut_from_etcd() {
    const std::string leader = cluster_.leader();
    const Duration span = any_span();
    for (local::Proxy& proxy : to_etcd_.at(leader)) proxy.stall(span);
    std::this_thread::sleep_for(span);
    return {"cut from etcd", leader};
  }

  Fault cut_from_clients() {
    const std::string leader = cluster_.leader();
    from_clients_.at(leader).cut();
    return {"cut from clients", leader};
  }

  Fault kill_etcd() {
    const std::size_t member = random_() % etcd_.size();
    etcd_.process(member).signal(SIGKILL);
    std::this_thread::sleep_for(any_span());
    etcd_.start(member);
    return {"kill -9", fmt::format("etcd-{}", member + 1)};
  }

  Fault lose_quorum() {
    const std::size_t spared = random_() % etcd_.size();
    const auto signal_the_rest = [&](int signal) {
      for (std::size_t member = 0; member < etcd_.size(); ++member) {
        if (member != spared) etcd_.process(member).signal(signal);
      }
    };
    signal_the_rest(SIGSTOP);
    std::this_thread::sleep_for(any_span());
    signal_the_rest(SIGCONT);
    return {"no quorum", "etcd"};
  }

  Fault kill_store() {
    const std::string& store = stores_.at(random_() % stores_.size());
    kill(store);
    cluster_.start(store);
    return {"kill -9", store};
  }

  std::mt19937_64 random_;
  std::vector<std::string> stores_;
  local::EtcdCluster etcd_{3};
  local::Cluster cluster_;
  std::map<std::string, local::Proxy> from_clients_;
  std::map<std::string, std::deque<local::Proxy>> to_etcd_;
  std::vector<Fault (GroupTestbed::*)()> round_;
};

}  // namespace

std::unique_ptr<Testbed> make_group_testbed(const Testbed::Plan& plan) {
  return std::make_unique<GroupTestbed>(plan);
}

}  // namespace assent::chaos
