#pragma once

#include <string>

#include "stage.h"

namespace assent::sim {

/// One thread of an application, which takes some turns at a workload. It must be destroyed once
/// its application has crashed.
class Player {
 public:
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;
  virtual ~Player() = default;

  bool is_done() const { return turns_left_ < 0; }

  /// Ends anything that it does besides its turns.
  virtual void stop() {}

 protected:
  static constexpr std::chrono::milliseconds think_time{10};

  Player(Stage& stage, const std::string& application, int turns)
      : stage_{stage},
        application_{application},
        machine_{stage.sim.machine(application)},
        agent_{stage.sim.agent(application)},
        turns_left_{turns} {}

  bool take_a_turn() { return --turns_left_ >= 0; }

  std::shared_ptr<client::Attempt> new_attempt(const TxId& id) const {
    return std::make_shared<client::Attempt>(
        agent_, client::Terms{.id = id,
                              .began = machine_.now(),
                              .timeout = stage_.options.timeout,
                              .resolve_timeout = stage_.options.resolve_timeout});
  }

  /// A dying client fails its calls, but a dead process hears nothing.
  template <class Function>
  auto while_alive(const Function& function) {
    return lifetime_.guard([this, function](const auto&... args) {
      if (machine_.is_alive()) function(args...);
    });
  }

  template <class Self>
  void after(Duration delay, void (Self::*next)()) {
    machine_.schedule(stage_.sim.world().now() + delay,
                      while_alive([self = static_cast<Self*>(this), next] { (self->*next)(); }));
  }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes)
  Stage& stage_;
  std::string application_;
  Machine& machine_;
  client::Agent& agent_;
  // NOLINTEND(*-non-private-member-variables-in-classes)

 private:
  int turns_left_;
  io::Lifetime lifetime_;
};

}  // namespace assent::sim
