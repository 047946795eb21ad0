#pragma once

#include <map>
#include <memory>
#include <string>

#include <assent/limits.h>
#include <assent/replica/etcd.h>
#include <assent/sim/world.h>

namespace assent::sim {

/// A whole etcd cluster, as one machine that loses nothing. Paused, it is one with no quorum.
class EtcdCluster {
 public:
  static constexpr const char* name = "etcd";

  explicit EtcdCluster(World& world) : world_{world}, machine_{world, name} {}

  Machine& machine() { return machine_; }
  std::size_t bytes() const;
  using Items = std::map<std::string, replica::Etcd::Item>;
  const Items& snapshot() const { return items_; }
  void restore(Items snapshot) { items_ = std::move(snapshot); }

  /// As if it had a limit on the size of requests.
  void refuse_values_over(std::size_t bytes) { most_value_bytes_ = bytes; }

  /// Its calls may overtake each other, and take effect after they have been given up on.
  std::unique_ptr<replica::Etcd> connect(Machine& from);

 private:
  class Client;

  replica::Etcd::Answer run(const replica::Etcd::Step& step);
  bool holds(const replica::Etcd::Condition& condition) const;
  std::pair<Items::iterator, Items::iterator> within(const replica::Etcd::Span& span);

  World& world_;
  Machine machine_;
  Items items_;
  std::int64_t revision_ = 0;
  std::size_t most_value_bytes_ = limits::mib;
};

}  // namespace assent::sim
