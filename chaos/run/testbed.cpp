#include "testbed.h"

#include <array>
#include <sys/resource.h>
#include <thread>

#include <assent/store.h>

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;
using local::Proxy;

const std::array<std::string, 3> members{local::Cluster::coordinator, "east", "west"};

}  // namespace

Testbed::Testbed(std::uint64_t seed, Disks disks)
    : random_{seed}, disks_{disks}, cluster_{{"east", "west"}} {
  for (const std::string& member : members)
    proxies_.try_emplace(member, cluster_.port(member).number());
  // Now that their ports are known, they start again behind their proxies.
  for (const std::string& member : members) {
    cluster_.stop(member, SIGTERM);
    start(member);
  }
}

Client Testbed::client() const {
  return Client{proxies_.at(local::Cluster::coordinator).address(), {cluster_.token_file()}};
}

std::vector<std::string> Testbed::client_flags() const {
  return {"--coordinator", proxies_.at(local::Cluster::coordinator).address(), "--token-file",
          cluster_.token_file()};
}

void Testbed::check_alive() {
  for (const std::string& member : members) {
    if (cluster_.process(member).has_exited()) check_ending(member, std::nullopt);
  }
}

void Testbed::check_ending(const std::string& member, std::optional<int> expected) {
  const int status = cluster_.process(member).wait();
  if (status == expected) return;
  throw std::runtime_error{fmt::format("{} ended by itself, with status {}: {}", member, status,
                                       cluster_.last_words(member))};
}

Fault Testbed::inflict() {
  check_alive();
  const std::string& member = members.at(random_() % members.size());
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

void Testbed::start(const std::string& member) {
  local::Cluster::Launch launch;
  if (member != local::Cluster::coordinator) {
    launch.coordinator = proxies_.at(local::Cluster::coordinator).address();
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

std::string_view Testbed::kill(const std::string& member, Duration span) {
  const bool loses_power = on_volatile_disks_.contains(member);
  cluster_.process(member).signal(SIGKILL);
  check_ending(member, 128 + SIGKILL);
  std::this_thread::sleep_for(span);
  start(member);
  return loses_power ? "power loss" : "kill -9";
}

/// No file may grow, or be written past its first byte. The next write stops the process.
void Testbed::fill_disk(const std::string& member) {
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
  check_ending(member, EXIT_FAILURE);
  start(member);
}

}  // namespace assent::chaos
