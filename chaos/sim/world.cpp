#include <algorithm>

#include <assent/sim/world.h>

namespace assent::sim {
namespace {

constexpr std::chrono::microseconds task_time{50};

class SimulatedWorker final : public io::Worker {
 public:
  SimulatedWorker(World& world, Machine& machine) : world_{world}, machine_{machine} {}

  void run(Task task) override {
    free_at_ = std::max(free_at_, world_.now()) + world_.about(task_time);
    machine_.schedule(free_at_, lifetime_.guard(std::move(task)));
  }

 private:
  World& world_;
  Machine& machine_;
  Instant free_at_;
  io::Lifetime lifetime_;
};

}  // namespace

Machine::Machine(World& world, std::string name) : world_{world}, name_{std::move(name)} {
  world_.machines_.push_back(this);
}

Machine::~Machine() {
  die();
  std::erase(world_.machines_, this);
  // Taken out first, since destroying a task may close a stream and so schedule another.
  std::vector<Task> dropped;
  for (auto event = world_.events_.begin(); event != world_.events_.end();) {
    if (event->second.machine == this) dropped.push_back(std::move(event->second.task));
    event = event->second.machine == this ? world_.events_.erase(event) : std::next(event);
  }
}

void Machine::schedule(Instant when, Task task) {
  if (is_alive_) world_.events_.emplace(when, World::Event{this, std::move(task)});
}

Instant Machine::now() const {
  return world_.now();
}

std::uint64_t Machine::random() {
  return world_.random();
}

void Machine::dial(const io::Address& address, Callback<std::unique_ptr<io::Stream>> done) {
  world_.network().dial(*this, address, std::move(done));
}

std::unique_ptr<io::Listener> Machine::listen(const io::Address& address, Acceptor accept) {
  return world_.network().listen(*this, address, std::move(accept));
}

std::unique_ptr<io::Worker> Machine::start_worker(const std::string& /*name*/) {
  return std::make_unique<SimulatedWorker>(world_, *this);
}

Duration World::about(Duration typical) {
  const auto span = static_cast<std::uint64_t>(typical.count());
  return Duration{span / 2 + random() % (span + 1)};
}

bool World::step(Instant limit) {
  Machine* machine = nullptr;
  Instant when = limit;
  for (Machine* candidate : machines_) {
    const std::optional<Instant> next = candidate->agenda().next();
    if (!next || *next >= when) continue;
    machine = candidate;
    when = *next;
  }
  Task task;
  if (!events_.empty() && events_.begin()->first < when) {
    auto event = events_.extract(events_.begin());
    when = event.key();
    machine = event.mapped().machine;
    task = std::move(event.mapped().task);
  }
  now_ = std::max(now_, when);
  if (machine == nullptr) return false;
  if (task) std::exchange(task, nullptr)();
  machine->agenda().run(now_);
  return true;
}

}  // namespace assent::sim
