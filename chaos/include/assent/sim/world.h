#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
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

  /// For a process with coroutines, which `resume` must run after each turn of the loop.
  void after_each_turn(Task resume) { resume_ = std::move(resume); }

  /// Once it is dead: lets those coroutines run to their ends, so that their memory is freed.
  void unwind();

  void pause_for(Duration time);

  /// The steady clock can only jump forward. The time of day may go either way.
  void move_clocks(Duration steady, Duration of_day);

  /// Runs `task` as one turn of the loop, at a time by the world's clock, unless the machine has
  /// died by then.
  void schedule(Instant when, Task task);

  void post(Task task) override;
  Instant now() const override;
  std::chrono::microseconds time_of_day() const override;
  Duration time_behind() const override { return time_behind_; }
  std::uint64_t random() override;
  void dial(const io::Address& address, Callback<std::unique_ptr<io::Stream>> done) override;
  std::unique_ptr<io::Listener> listen(const io::Address& address, Acceptor accept) override;
  std::unique_ptr<io::Worker> start_worker(const std::string& name) override;
  std::unique_ptr<io::Watch> watch(int socket) override;

 private:
  friend class World;

  std::optional<Instant> next_turn();
  void take_turn();

  World& world_;
  std::string name_;
  bool is_alive_ = true;
  Instant paused_until_;
  /// How late the last event ran, which only a pause makes it.
  Duration time_behind_{};
  Duration steady_lead_{};
  Duration day_lead_{};
  struct Event {
    Task task;
    bool was_posted = false;
  };
  std::multimap<Instant, Event> events_;
  Task resume_;
};

class World {
 public:
  static constexpr Instant beginning{std::chrono::hours{1}};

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

  Instant now_ = beginning;
  std::mt19937_64 random_;
  std::vector<Machine*> machines_;
  Network network_{*this};
};

}  // namespace assent::sim
