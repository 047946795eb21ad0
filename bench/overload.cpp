// More load than the server can carry.

#include <thread>

#include <assent/client/agent.h>
#include <assent/local/cluster.h>

#include "rounds.h"

namespace assent::bench {
namespace {

using namespace std::chrono_literals;

/// Writes to "main", in the protocol's own calls: a coroutine for each would cost the load's maker
/// more than the server. It lives on its client's loop.
class Flood {
 public:
  struct Counts {
    std::int64_t committed = 0;
    std::int64_t refused = 0;
    std::string first_refusal;
  };

  explicit Flood(client::Agent& agent) : agent_{agent}, tick_{agent.loop(), [this] { tick(); }} {}

  /// Each that ends is followed by another.
  void keep_in_flight(int count) {
    for (int each = 0; each < count; ++each) write();
  }

  /// They begin at this rate, whether or not any end.
  void offer(double per_second) {
    per_second_ = per_second;
    tick();
  }

  const Counts& counts() const { return counts_; }

 private:
  void tick() {
    const std::chrono::duration<double> elapsed = agent_.loop().now() - started_;
    while (static_cast<double>(begun_) < per_second_ * elapsed.count()) write();
    tick_.after(1ms);
  }

  void write() {
    const TxId tx = agent_.try_mint().value();
    const rpc::Put put{{.resource = "main", .tx = tx}, std::to_string(begun_++ % keys), "v"};
    agent_.coordinator().call(put, lifetime_.guard([this, tx](const Result<rpc::Value>& written) {
      if (!written) return end(written.failure());
      agent_.coordinator().call(rpc::Commit{tx, {{"main", written->branch}}},
                                lifetime_.guard([this](const Result<rpc::Verdict>& verdict) {
                                  end(verdict ? verdict->cause : verdict.failure());
                                }));
    }));
  }

  void end(const std::optional<Failure>& refusal) {
    if (!refusal) ++counts_.committed;
    if (refusal && counts_.refused++ == 0) counts_.first_refusal = refusal->message;
    if (per_second_ == 0) write();
  }

  /// So many that none waits for another's lock.
  static constexpr std::int64_t keys = 10'000'000;

  client::Agent& agent_;
  Instant started_ = agent_.loop().now();
  /// Zero unless they are offered at a rate.
  double per_second_ = 0;
  std::int64_t begun_ = 0;
  Counts counts_;
  io::Timer tick_;
  io::Lifetime lifetime_;
};

/// Returns the commits a second.
double run_flood(std::string_view name, const std::function<void(Flood&)>& start) {
  constexpr std::chrono::seconds time{20};
  local::Cluster cluster;
  Client client = cluster.client();
  client.begin().commit();
  io::Loop& loop = client.agent().loop();
  std::optional<Flood> flood;
  io::run_on(loop, [&] { start(flood.emplace(client.agent())); });

  double most_mb = 0;
  const Instant began = loop.now();
  for (; loop.now() < began + time; std::this_thread::sleep_for(100ms))
    most_mb = std::max(most_mb, cluster.process(local::Cluster::coordinator).resident_mb());
  Flood::Counts counts;
  io::run_on(loop, [&] {
    counts = flood->counts();
    flood.reset();
  });

  const std::chrono::duration<double> elapsed = loop.now() - began;
  const double per_second = static_cast<double>(counts.committed) / elapsed.count();
  say("{}: {:.0f} commits and {:.0f} refusals a second, at most {:.0f} MB resident {}", name,
      per_second, static_cast<double>(counts.refused) / elapsed.count(), most_mb,
      counts.first_refusal);
  return per_second;
}

}  // namespace

void run_overload() {
  const double most =
      run_flood("1,024 writes in flight", [](Flood& flood) { flood.keep_in_flight(1024); });
  run_flood("offered twice that rate", [&](Flood& flood) { flood.offer(2 * most); });
}

}  // namespace assent::bench
