// More load than the server can carry.

#include <algorithm>
#include <sched.h>
#include <thread>

#include <assent/client/agent.h>
#include <assent/local/cluster.h>

#include "rounds.h"

namespace assent::bench {
namespace {

using namespace std::chrono_literals;

/// A transaction writes one row in each of these, in turn.
using Writes = std::span<const char* const>;

/// Makes the calls that the library would, without the library: a coroutine for each transaction
/// would cost the load's maker more than the server. It lives on its client's loop.
class Flood {
 public:
  struct Counts {
    std::int64_t begun = 0;
    std::int64_t committed = 0;
    std::int64_t refused = 0;
  };

  Flood(client::Agent& agent, Writes writes)
      : agent_{agent}, writes_{writes}, tick_{agent.loop(), [this] { tick(); }} {}

  /// Each that ends is followed by another.
  void keep_in_flight(int count) {
    for (int each = 0; each < count; ++each) begin();
  }

  /// They begin at this rate, whether or not any end.
  void offer(double per_second) {
    per_second_ = per_second;
    tick();
  }

  const Counts& counts() const { return counts_; }

 private:
  /// Reads replies between one batch and the next, even when it is late.
  void tick() {
    constexpr std::int64_t batch = 512;
    const std::chrono::duration<double> elapsed = agent_.loop().now() - started_;
    const auto owed = static_cast<std::int64_t>(per_second_ * elapsed.count()) - counts_.begun;
    for (auto left = std::min(owed, batch); left > 0; --left) begin();
    tick_.after(owed > batch ? 1us : 1ms);
  }

  void begin() {
    ++counts_.begun;
    write({agent_.try_mint().value()});
  }

  void write(rpc::Commit commit) {
    const std::size_t done = commit.enlistments.size();
    if (done == writes_.size()) {
      return agent_.coordinator().call(commit, lifetime_.guard([this](const auto& verdict) {
        end(verdict ? verdict->cause : verdict.failure());
      }));
    }
    rpc::Put put{{writes_[done], commit.tx}, std::to_string(written_++ % keys), "v"};
    if (done > 0) put.work.is_under_way = true;
    agent_.coordinator().call(
        put, lifetime_.guard([this, commit = std::move(commit)](const auto& value) mutable {
          if (!value) return give_up(commit, value.failure());
          commit.enlistments.push_back({writes_[commit.enlistments.size()], value->branch});
          write(std::move(commit));
        }));
  }

  void give_up(const rpc::Commit& commit, const Failure& why) {
    agent_.coordinator().call(rpc::Abort{.tx = commit.tx, .cause = why}, [](const auto&) {});
    for (const char* store : writes_.first(commit.enlistments.size() + 1))
      agent_.coordinator().send(rpc::Abandon{store, commit.tx});
    end(why);
  }

  void end(const std::optional<Failure>& failure) {
    if (!failure) ++counts_.committed;
    if (failure && failure->kind == ErrorKind::overloaded) ++counts_.refused;
    if (per_second_ == 0) begin();
  }

  /// So many that none waits for another's lock.
  static constexpr std::int64_t keys = 10'000'000;

  client::Agent& agent_;
  Writes writes_;
  Instant started_ = agent_.loop().now();
  /// Zero unless they are offered at a rate.
  double per_second_ = 0;
  std::int64_t written_ = 0;
  Counts counts_;
  io::Timer tick_;
  io::Lifetime lifetime_;
};

/// Keeps the load's maker to one core and the server to the others. Otherwise making twice the load
/// would take the server's time.
class Cores {
 public:
  Cores() {
    sched_getaffinity(0, sizeof all_, &all_);
    servers_ = all_;
    std::size_t first = 0;
    while (!CPU_ISSET(first, &all_)) ++first;
    CPU_SET(first, &makers_);
    if (CPU_COUNT(&all_) > 1) CPU_CLR(first, &servers_);
  }
  Cores(const Cores&) = delete;
  Cores& operator=(const Cores&) = delete;
  ~Cores() { use(all_); }

  /// What this thread starts from now on is the server, or else the maker.
  void use_servers() const { use(servers_); }
  void use_makers() const { use(makers_); }

 private:
  static void use(const cpu_set_t& set) { sched_setaffinity(0, sizeof set, &set); }

  cpu_set_t all_{};
  cpu_set_t servers_{};
  cpu_set_t makers_{};
};

struct Rates {
  double begun = 0;
  double committed = 0;
  double refused = 0;
  double most_mb = 0;
};

Rates run_flood(Writes writes, const std::function<void(Flood&)>& start) {
  constexpr std::chrono::seconds time{10};
  const Cores cores;
  cores.use_servers();
  local::Cluster cluster{{}, {"--store", "east", "--store", "west"}};
  cores.use_makers();
  Client client = cluster.client();
  client.begin().commit();
  io::Loop& loop = client.agent().loop();
  std::optional<Flood> flood;
  io::run_on(loop, [&] { start(flood.emplace(client.agent(), writes)); });

  double most_mb = 0;
  const Instant began = loop.now();
  for (; loop.now() < began + time; std::this_thread::sleep_for(100ms))
    most_mb = std::max(most_mb, cluster.process(local::Cluster::coordinator).resident_mb());
  Flood::Counts counts;
  io::run_on(loop, [&] {
    counts = flood->counts();
    flood.reset();
  });

  const double seconds = std::chrono::duration<double>{loop.now() - began}.count();
  return {static_cast<double>(counts.begun) / seconds,
          static_cast<double>(counts.committed) / seconds,
          static_cast<double>(counts.refused) / seconds, most_mb};
}

struct Round {
  Rates most;
  Rates twice;
  double kept() const { return twice.committed / most.committed; }
};

void overload(std::string_view name, Writes writes) {
  std::array<Round, 5> rounds;
  for (auto& [most, twice] : rounds) {
    most = run_flood(writes, [](Flood& flood) { flood.keep_in_flight(1024); });
    twice = run_flood(writes, [&](Flood& flood) { flood.offer(2 * most.committed); });
  }
  std::ranges::sort(rounds, {}, &Round::kept);
  const Round& median = rounds.at(rounds.size() / 2);
  say("{}: {:.0f} commits a second with 1,024 in flight", name, median.most.committed);
  say("  offered {:.0f}: {:.0f} commits and {:.0f} refusals, in at most {:.0f} MB",
      median.twice.begun, median.twice.committed, median.twice.refused, median.twice.most_mb);
  say("  so it keeps {:.2f} of its rate; from {:.2f} to {:.2f} in {} rounds", median.kept(),
      rounds.front().kept(), rounds.back().kept(), rounds.size());
}

}  // namespace

void run_overload() {
  overload("one write", std::array{"east"});
  overload("a write in each of two stores", std::array{"east", "west"});
}

}  // namespace assent::bench
