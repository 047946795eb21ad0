#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <string>

#include <assent/client.h>

namespace assent::bench {

using Random = std::minstd_rand;

enum class Placement : std::uint8_t { separate_processes, embedded };

/// Servers with default settings, and one operation to time against them.
class Workload {
 public:
  virtual ~Workload() = default;

  virtual void run(Random& random) = 0;
  virtual Awaitable<> async_run(Random& random) = 0;

  /// Throws unless the servers show that exactly `operations` took effect.
  virtual void verify(std::int64_t operations) = 0;
};

/// Two participants that do nothing but vote yes.
std::unique_ptr<Workload> make_commit(Placement placement);

/// The body of one such participant's process.
int run_participant(const std::string& name, const std::string& coordinator, const ClientOptions& options);

/// Moves 1 between random rows, out of `rows`, of two stores.
std::unique_ptr<Workload> make_transfer(Placement placement, int rows);

}  // namespace assent::bench
