#pragma once

#include <map>
#include <memory>
#include <string>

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
  void lose_everything() { items_.clear(); }

  /// Its calls may overtake each other, and take effect after they have been given up on.
  std::unique_ptr<replica::Etcd> connect(Machine& from);

 private:
  class Client;
  using Items = std::map<std::string, replica::Etcd::Item>;

  replica::Etcd::Answer run(const replica::Etcd::Step& step);
  bool holds(const replica::Etcd::Condition& condition) const;
  std::pair<Items::iterator, Items::iterator> within(const replica::Etcd::Span& span);

  World& world_;
  Machine machine_;
  Items items_;
  std::int64_t revision_ = 0;
};

}  // namespace assent::sim
