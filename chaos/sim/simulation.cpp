#include <assent/sim/simulation.h>

namespace assent::sim {
namespace {

constexpr std::chrono::milliseconds time_to_connect{100};

rpc::Route to_coordinator(Machine& machine) {
  return rpc::route_over_network(machine, "the coordinator",
                                 {{Simulation::coordinator, Simulation::port}},
                                 [] { return std::string{Simulation::credential}; });
}

}  // namespace

Simulation::Simulation(const std::vector<std::string>& stores, Settings settings)
    : settings_{std::move(settings)}, world_{settings_.seed} {
  restart(coordinator);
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

std::vector<host::Host*> Simulation::store_hosts() const {
  std::vector<host::Host*> hosts;
  for (const auto& [name, party] : parties_) {
    if (party.node) std::ranges::copy(party.site->hosts(), std::back_inserter(hosts));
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
  entry.node.reset();
  entry.machine.reset();
}

void Simulation::restart(const std::string& party) {
  Party& entry = parties_[party];
  entry.machine = std::make_unique<Machine>(world_, party);
  Machine& machine = *entry.machine;
  const io::Address address{party, port};

  if (entry.is_application) {
    entry.agent = std::make_unique<client::Agent>(machine, to_coordinator(machine));
    if (entry.on_start) entry.on_start(*entry.agent);
  } else if (party == coordinator) {
    auto node = std::make_unique<server::Node>(
        machine, open_disk(world_, machine, entry.storage),
        server::Node::Settings{address, credential, settings_.inner_stores, settings_.coordinator});
    entry.site = &node->site();
    entry.node = std::move(node);
  } else {
    auto node = std::make_unique<store::Node>(
        machine, open_disk(world_, machine, entry.storage),
        store::Node::Settings{party, address, std::nullopt, credential, settings_.store_max_open},
        to_coordinator(machine));
    entry.site = &node->site();
    entry.node = std::move(node);
  }
}

void Simulation::crash_and_restart(const std::string& party) {
  crash(party);
  restart(party);
}

void Simulation::drain_and_stop(const std::string& party) {
  bool is_drained = false;
  parties_.at(party).node->drain([&] { is_drained = true; });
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
