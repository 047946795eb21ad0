#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <assent/io/loop.h>

namespace assent::sim {

class Machine;
class World;

/// Connections between machines. An address's host is a machine's name.
class Network {
 public:
  explicit Network(World& world) : world_{world} {}

  void dial(Machine& from, const io::Address& address, Callback<std::unique_ptr<io::Stream>> done);
  std::unique_ptr<io::Listener> listen(Machine& machine, const io::Address& address,
                                       io::Loop::Acceptor accept);

  /// Resets every connection of a machine. What was on its way is lost.
  void reset(const std::string& machine);

  /// Loses all that one machine sends to another, and tells neither. A connection that has lost
  /// something never carries anything again in that direction, not even news of its closing.
  void block(const std::string& from, const std::string& to) { blocked_.emplace(from, to); }
  void unblock(const std::string& from, const std::string& to) { blocked_.erase({from, to}); }
  void unblock_all() { blocked_.clear(); }

  /// How long what a machine sends typically takes, if not the usual time.
  void set_latency(const std::string& machine, std::optional<Duration> time) {
    latencies_[machine] = time;
  }

  /// For one message, or nothing if it is lost.
  std::optional<Duration> time_between(const std::string& from, const std::string& to);

 private:
  struct End;
  class Socket;
  class Port;

  void send(End& from, std::move_only_function<void(End&)> arrive);

  World& world_;
  std::map<std::string, Port*> ports_;
  std::vector<std::weak_ptr<End>> ends_;
  std::map<std::string, std::optional<Duration>> latencies_;
  std::set<std::pair<std::string, std::string>> blocked_;
};

}  // namespace assent::sim
