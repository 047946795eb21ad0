#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <assent/io/loop.h>
#include <assent/sim/network.h>

/// A clock, network and disks in one thread, for Assent's real logic to run on. A run depends on
/// its seed alone.
namespace assent::sim {

class World;

/// One run of one process.
class Machine final : public io::Loop {
 public:
  Machine(World& world, std::string name);
  ~Machine() override;

  const std::string& name() const { return name_; }
  bool is_alive() const { return is_alive_; }

  /// From now on, nothing that it does has any effect.
  void die() { is_alive_ = false; }

  /// Runs `task` as one turn of the loop, unless the machine has died by then.
  void schedule(Instant when, Task task);

  void post(Task task) override { schedule(now(), std::move(task)); }
  Instant now() const override;
  std::uint64_t random() override;
  void dial(const io::Address& address, Callback<std::unique_ptr<io::Stream>> done) override;
  std::unique_ptr<io::Listener> listen(const io::Address& address, Acceptor accept) override;
  std::unique_ptr<io::Worker> start_worker(const std::string& name) override;

 private:
  World& world_;
  std::string name_;
  bool is_alive_ = true;
};

class World {
 public:
  explicit World(std::uint64_t seed) : random_{seed} {}

  Instant now() const { return now_; }
  Network& network() { return network_; }
  std::uint64_t random() { return random_(); }

  /// Between half of `typical` and one and a half times it.
  Duration about(Duration typical);

  /// Runs the next turn of some machine, if there is one before `limit`. Otherwise moves the clock
  /// to `limit`, and returns false.
  bool step(Instant limit);

 private:
  friend class Machine;

  struct Event {
    Machine* machine = nullptr;
    Task task;
  };

  Instant now_{std::chrono::hours{1}};
  std::mt19937_64 random_;
  std::vector<Machine*> machines_;
  Network network_{*this};
  std::multimap<Instant, Event> events_;
};

}  // namespace assent::sim
