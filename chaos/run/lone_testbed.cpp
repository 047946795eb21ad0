#include <random>
#include <set>
#include <sys/resource.h>
#include <thread>

#include <assent/local/proxy.h>
#include <assent/store.h>

#include "testbed.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;
using local::Proxy;

class LoneTestbed final : public Testbed {
 public:
  LoneTestbed(const Plan& plan, Disks disks);

  local::Cluster& cluster() override { return cluster_; }
  std::string address() const override {
    return proxies_.at(local::Cluster::coordinator).address();
  }
  Fault inflict() override;

 private:
  void start(const std::string& member);
  std::string_view kill(const std::string& member, Duration span);
  void fill_disk(const std::string& member);

  std::mt19937_64 random_;
  Disks disks_;
  std::vector<std::string> members_{local::Cluster::coordinator};
  local::Cluster cluster_;
  std::map<std::string, Proxy> proxies_;
  /// Those that now run on the file system that forgets.
  std::set<std::string> on_volatile_disks_;
};

LoneTestbed::LoneTestbed(const Plan& plan, Disks disks)
    : random_{plan.seed}, disks_{disks}, cluster_{plan.stores, plan.coordinator_flags} {
  members_.append_range(plan.stores);
  for (const std::string& member : members_)
    proxies_.try_emplace(member, cluster_.port(member).number());
  // Now that their ports are known, they start again behind their proxies.
  for (const std::string& member : members_) {
    cluster_.stop(member, SIGTERM);
    start(member);
  }
}

Fault LoneTestbed::inflict() {
  const std::string& member = members_.at(random_() % members_.size());
  // Now and then for longer than the coordinator waits for a participant.
  const Duration span = random_() % 25 == 0 ? 1500ms : 1ms * static_cast<int>(10 + random_() % 150);
  Proxy& proxy = proxies_.at(member);

  switch (random_() % 8) {
    case 0:
      cluster_.process(member).signal(SIGSTOP);
      std::this_thread::sleep_for(span);
      cluster_.process(member).signal(SIGCONT);
      return {"SIGSTOP", member};
    case 1:
      proxy.cut();
      return {"cut", member};
    case 2:
      proxy.stall(span);
      std::this_thread::sleep_for(span);
      return {"stall", member};
    case 3:
      proxy.half_close(random_() % 2 == 0 ? Proxy::Direction::to_server
                                          : Proxy::Direction::to_client);
      return {"half-close", member};
    case 4:
      fill_disk(member);
      return {"full disk", member};
    default:
      return {kill(member, span), member};
  }
}

void LoneTestbed::start(const std::string& member) {
  local::Cluster::Launch launch;
  if (member != local::Cluster::coordinator) {
    launch.coordinator = address();
    launch.advertise = proxies_.at(member).address();
  }
  on_volatile_disks_.erase(member);
  if (disks_ == Disks::lying || random_() % 3 != 0) {
    on_volatile_disks_.insert(member);
    const std::filesystem::path library = local::sibling_program("libassent-power-loss.so");
    if (!exists(library)) throw std::runtime_error{library.string() + " is missing"};
    launch.environment = {"LD_PRELOAD=" + library.string(),
                          "ASAN_OPTIONS=verify_asan_link_order=0"};
    if (disks_ == Disks::lying) launch.environment.emplace_back("ASSENT_CHAOS_LYING_DISK=1");
  }
  cluster_.start(member, launch);
}

std::string_view LoneTestbed::kill(const std::string& member, Duration span) {
  const bool loses_power = on_volatile_disks_.contains(member);
  cluster_.process(member).signal(SIGKILL);
  cluster_.check_ending(member, 128 + SIGKILL);
  std::this_thread::sleep_for(span);
  start(member);
  return loses_power ? "power loss" : "kill -9";
}

/// No file may grow, or be written past its first byte. The next write stops the process.
void LoneTestbed::fill_disk(const std::string& member) {
  local::Process& process = cluster_.process(member);
  const rlimit full{1, 1};
  if (prlimit(process.pid(), RLIMIT_FSIZE, &full, nullptr) != 0)
    throw std::system_error{errno, std::generic_category(), "prlimit"};

  // The workload's next transaction may be for the other servers, so make sure that this one
  // writes.
  Client client = cluster_.client();
  const Store store{client, member == local::Cluster::coordinator ? "main" : member};
  for (int tries = 0; tries < 1000 && !process.has_exited(); ++tries) {
    try {
      client.atomically([&](Transaction& tx) { store.put(tx, "filler", ""); },
                        {.timeout = 50ms, .retries = 0, .resolve_timeout = 0s});
    } catch (const Error&) {
      std::this_thread::sleep_for(10ms);
    }
  }
  process.signal(SIGKILL);
  cluster_.check_ending(member, EXIT_FAILURE);
  start(member);
}

}  // namespace

std::unique_ptr<Testbed> make_lone_testbed(const Testbed::Plan& plan, Testbed::Disks disks) {
  return std::make_unique<LoneTestbed>(plan, disks);
}

}  // namespace assent::chaos
