#include <ranges>

#include <assent/sim/simulation.h>

namespace assent::sim {
namespace {

constexpr std::chrono::milliseconds time_to_connect{100};

rpc::Route route_to(Machine& from, const std::vector<std::string>& nodes) {
  std::vector<io::Address> addresses;
  addresses.reserve(nodes.size());
  for (const std::string& node : nodes) addresses.push_back({node, Simulation::port});
  return rpc::route_over_network(from, "the coordinator", addresses,
                                 [] { return std::string{Simulation::credential}; });
}

}  // namespace

Simulation::Simulation(const std::vector<std::string>& stores, Settings settings)
    : settings_{std::move(settings)}, world_{settings_.seed} {
  for (const std::string& node : nodes()) restart(node);
  for (const auto& [application, other] : settings_.other_coordinators) restart(other);
  run_until([&] { return !leaders().empty(); });
  for (const std::string& store : stores) restart(store);
  run_for(time_to_connect);
}

Simulation::~Simulation() {
  for (const auto& [name, party] : parties_) crash(name);
}

void Simulation::start_application(const std::string& name,
                                   std::function<void(client::Agent&)> on_start) {
  parties_[name].is_application = true;
  parties_[name].on_start = std::move(on_start);
  restart(name);
}

void Simulation::add_application(const std::string& name,
                                 std::function<void(client::Agent&)> on_start) {
  start_application(name, std::move(on_start));
  run_for(time_to_connect);
}

const host::Site* Simulation::Party::site() const {
  const wal::Daemon* serving = daemon.get();
  if (const auto* member = dynamic_cast<const replica::Member*>(serving))
    serving = member->server();
  if (const auto* node = dynamic_cast<const server::Node*>(serving)) return &node->site();
  if (const auto* node = dynamic_cast<const store::Node*>(serving)) return &node->site();
  return nullptr;
}

std::vector<std::string> Simulation::nodes() const {
  return settings_.group.empty() ? std::vector<std::string>{coordinator} : settings_.group;
}

std::vector<std::string> Simulation::leaders() const {
  std::vector<std::string> leading = nodes();
  std::erase_if(leading,
                [&](const std::string& node) { return parties_.at(node).site() == nullptr; });
  return leading;
}

std::vector<host::Host*> Simulation::store_hosts() const {
  std::vector<host::Host*> hosts;
  for (const auto& [name, party] : parties_) {
    if (const host::Site* site = party.site()) hosts.append_range(site->hosts());
  }
  return hosts;
}

std::size_t Simulation::open_branches() const {
  std::size_t count = 0;
  for (const host::Host* host : store_hosts()) count += host->open_branches();
  return count;
}

void Simulation::crash(const std::string& party) {
  Party& entry = parties_.at(party);
  if (!entry.machine) return;
  entry.machine->die();
  // To no effect now, except that its transactions let go of each other.
  if (entry.agent) entry.agent->shut_down();
  entry.machine->unwind();
  entry.agent.reset();
  entry.daemon.reset();
  entry.machine.reset();
}

void Simulation::restart(const std::string& party) {
  Party& entry = parties_[party];
  entry.machine = std::make_unique<Machine>(world_, party);
  Machine& machine = *entry.machine;
  if (!entry.is_application) {
    entry.daemon = start_daemon(machine, open_disk(world_, machine, entry.storage));
    return;
  }
  const auto other = settings_.other_coordinators.find(party);
  entry.agent = std::make_unique<client::Agent>(
      machine,
      route_to(machine,
               other == settings_.other_coordinators.end() ? nodes() : std::vector{other->second}));
  if (entry.on_start) entry.on_start(*entry.agent);
}

std::unique_ptr<wal::Daemon> Simulation::start_daemon(Machine& machine,
                                                      std::unique_ptr<wal::Disk> disk) {
  const io::Address address{machine.name(), port};
  const server::Node::Settings server{address, credential, settings_.inner_stores,
                                      settings_.coordinator};
  if (std::ranges::contains(settings_.group, machine.name())) {
    return std::make_unique<replica::Member>(machine, std::move(disk), etcd_.connect(machine),
                                             replica::Settings{.group = "main",
                                                               .owner = server::Node::owner,
                                                               .listen = address,
                                                               .credential = credential,
                                                               .kept_bytes = settings_.kept_bytes},
                                             server::Node::builder(machine, server));
  }
  std::vector<std::string> coordinators = nodes();
  coordinators.append_range(settings_.other_coordinators | std::views::values);
  if (std::ranges::contains(coordinators, machine.name()))
    return std::make_unique<server::Node>(machine, std::move(disk), server);

  std::vector<rpc::Route> routes;
  routes.reserve(coordinators.size());
  for (const std::string& each : coordinators) routes.push_back(route_to(machine, {each}));
  return std::make_unique<store::Node>(machine, std::move(disk),
                                       store::Node::Settings{machine.name(), address, std::nullopt,
                                                             credential, settings_.store_max_open},
                                       std::move(routes));
}

void Simulation::crash_and_restart(const std::string& party) {
  crash(party);
  restart(party);
}

void Simulation::drain_and_stop(const std::string& party) {
  bool is_drained = false;
  parties_.at(party).daemon->drain([&] { is_drained = true; });
  run_until([&] { return is_drained; });
  crash(party);
}

void Simulation::run_for(Duration time) {
  const Instant end = world_.now() + time;
  while (world_.step(end)) {
  }
}

void Simulation::run_until(absl::FunctionRef<bool()> done, Duration patience) {
  const Instant end = world_.now() + patience;
  while (!done()) {
    if (!world_.step(end)) throw std::runtime_error{"the simulation never got there"};
  }
}

}  // namespace assent::sim
