#include <atomic>

#include "banks.h"
#include "legs.h"
#include "wire.h"

namespace assent::bench {
namespace {

class Ceiling final : public Workload {
 public:
  Ceiling(const WorkloadOptions& options, int clients)
      : options_{.rows = options.rows}, banks_{Banks::Kind::postgres, options.rows} {
    const std::vector statements{"BEGIN",
                                 "UPDATE accounts SET balance = balance + $1 WHERE id = $2"};
    for (int client = 0; client < clients; ++client)
      wires_.put({Wire{banks_.url(0), statements}, Wire{banks_.url(1), statements}});
  }

  void run(Random& random) override {
    std::array wires = wires_.take();
    for (const Leg& leg : choose_legs(random, options_))
      wires.at(leg.side).pipeline(
          {{0}, {1, {std::to_string(leg.amount).c_str(), std::to_string(leg.row).c_str()}}});
    const std::int64_t id = ++last_id_;
    for (const char* command : {"PREPARE TRANSACTION", "COMMIT PREPARED"}) {
      for (Wire& wire : wires) wire.send(fmt::format("{} '{}'", command, id));
      for (Wire& wire : wires) wire.receive();
    }
    wires_.put(std::move(wires));
  }

 private:
  /// Always in one order, since nothing would break a deadlock.
  WorkloadOptions options_;
  Banks banks_;
  Rack<std::array<Wire, Banks::sides>> wires_;
  std::atomic<std::int64_t> last_id_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_ceiling(const WorkloadOptions& options, int clients) {
  return std::make_unique<Ceiling>(options, clients);
}

}  // namespace assent::bench
