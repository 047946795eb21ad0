#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <assent/local/cluster.h>

namespace assent::chaos {

struct Fault {
  std::string_view kind;
  std::string member;
};

/// A real coordinator and real stores, behind proxies, and the faults that they can suffer.
class Testbed {
 public:
  enum class Disks : std::uint8_t { honest, lying };

  struct Plan {
    std::uint64_t seed = 0;
    std::vector<std::string> stores;
    std::vector<std::string> coordinator_flags;
  };

  virtual ~Testbed() = default;

  virtual local::Cluster& cluster() = 0;
  /// Of the coordinator's proxies.
  virtual std::string address() const = 0;

  /// Inflicts one fault, and returns when it has been mended. Throws if a process will not start,
  /// or has died of anything else.
  virtual Fault inflict() = 0;
};

std::unique_ptr<Testbed> make_lone_testbed(const Testbed::Plan& plan, Testbed::Disks disks);

/// Three nodes, on three members of etcd.
std::unique_ptr<Testbed> make_group_testbed(const Testbed::Plan& plan);

}  // namespace assent::chaos
