#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <assent/types.h>

namespace assent::local {

/// Forwards loopback connections to one port, on a thread of its own, and mistreats them on demand.
class Proxy {
 public:
  explicit Proxy(std::uint16_t target_port);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  std::uint16_t port() const;
  std::string address() const;

  /// Closes every connection, and loses what it was holding.
  void cut();

  /// Forwards nothing for a while.
  void stall(Duration time);

  /// Ends one direction of every connection, and goes on forwarding the other.
  enum class Direction : std::uint8_t { to_server, to_client };
  void half_close(Direction direction);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace assent::local
