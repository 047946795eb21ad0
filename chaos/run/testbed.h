#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <assent/local/cluster.h>
#include <assent/local/proxy.h>

#include "scene.h"

namespace assent::chaos {

/// A real coordinator and two real stores, each behind a proxy, and the faults that they can
/// suffer.
class Testbed {
 public:
  enum class Disks : std::uint8_t { honest, lying };

  Testbed(std::uint64_t seed, Disks disks);

  Client client() const;
  /// The same for another process.
  std::vector<std::string> client_flags() const;

  /// As for a `Scene`.
  Fault inflict();
  void check_alive();

 private:
  void start(const std::string& member);
  std::string_view kill(const std::string& member, Duration span);
  void check_ending(const std::string& member, std::optional<int> expected);
  void fill_disk(const std::string& member);

  std::mt19937_64 random_;
  Disks disks_;
  local::Cluster cluster_;
  std::map<std::string, local::Proxy> proxies_;
  /// Those that now run on the file system that forgets.
  std::set<std::string> on_volatile_disks_;
};

}  // namespace assent::chaos
