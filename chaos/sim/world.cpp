#include <algorithm>
#include <stdexcept>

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
  events_.clear();
}

void Machine::pause_for(Duration time) {
  paused_until_ = std::max(paused_until_, world_.now() + time);
}

void Machine::move_clocks(Duration steady, Duration of_day) {
  steady_lead_ += steady;
  day_lead_ += of_day;
}

std::chrono::microseconds Machine::time_of_day() const {
  return std::chrono::floor<std::chrono::microseconds>(world_.now().time_since_epoch() + day_lead_);
}

void Machine::schedule(Instant when, Task task) {
  if (is_alive_) events_.emplace(when, Event{std::move(task)});
}

void Machine::post(Task task) {
  if (is_alive_ || resume_) events_.emplace(world_.now(), Event{std::move(task), true});
}

void Machine::unwind() {
  if (!resume_) return;
  for (resume_(); !events_.empty(); resume_()) {
    Event event = std::move(events_.extract(events_.begin()).mapped());
    if (event.was_posted) event.task();
  }
  resume_ = nullptr;
}

Instant Machine::now() const {
  return world_.now() + steady_lead_;
}

std::optional<Instant> Machine::next_turn() {
  std::optional<Instant> next = agenda().next();
  if (next) *next -= steady_lead_;
  if (!events_.empty()) next = std::min(next.value_or(Instant::max()), events_.begin()->first);
  return next ? std::optional{std::max(*next, paused_until_)} : std::nullopt;
}

void Machine::take_turn() {
  if (!events_.empty() && events_.begin()->first <= world_.now()) {
    time_behind_ = world_.now() - events_.begin()->first;
    events_.extract(events_.begin()).mapped().task();
  }
  agenda().run(now());
  if (resume_) resume_();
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

std::unique_ptr<io::Watch> Machine::watch(int /*socket*/) {
  throw std::logic_error{"a simulated machine has no real sockets"};
}

Duration World::about(Duration typical) {
  const auto span = static_cast<std::uint64_t>(typical.count());
  return Duration{span / 2 + random() % (span + 1)};
}

bool World::step(Instant limit) {
  Machine* machine = nullptr;
  Instant when = limit;
  for (Machine* candidate : machines_) {
    const std::optional<Instant> next = candidate->next_turn();
    if (!next || *next >= when) continue;
    machine = candidate;
    when = *next;
  }
  now_ = std::max(now_, when);
  if (machine != nullptr) machine->take_turn();
  return machine != nullptr;
}

}  // namespace assent::sim
