// More load than the server can carry.

#include <algorithm>
#include <list>
#include <numeric>
#include <sched.h>
#include <thread>

#include <assent/client/attempt.h>
#include <assent/local/cluster.h>

#include "rounds.h"

namespace assent::bench {
namespace {

using namespace std::chrono_literals;

using Names = std::span<const std::string>;

/// What each transaction does.
struct Offering {
  /// It writes one row in each, in turn.
  std::vector<std::string> stores;
  /// Processes that only vote.
  client::Ending ending;
};

/// Drives the library's attempts by callbacks: a coroutine for each transaction would cost the
/// load's maker more than the server. It lives on its client's loop.
class Flood {
 public:
  struct Counts {
    std::int64_t begun = 0;
    /// By the server, and by the client itself.
    std::int64_t refused = 0;
    std::int64_t held_back = 0;
    std::int64_t failed_otherwise = 0;
    /// One for each commit.
    std::vector<float> latencies_us;
  };

  Flood(client::Agent& agent, const Offering& offering)
      : agent_{agent}, offering_{offering}, tick_{agent.loop(), [this] { tick(); }} {}

  /// Each that ends is followed by another.
  void keep_in_flight(int count) {
    for (int each = 0; each < count; ++each) begin();
  }

  /// They begin at this rate, whether or not any end.
  void offer(double per_second) {
    per_second_ = per_second;
    tick();
  }

  Counts take_counts() { return std::exchange(counts_, {}); }

 private:
  using AttemptPtr = std::shared_ptr<client::Attempt>;

  /// Reads replies between one batch and the next, even when it is late.
  void tick() {
    constexpr std::int64_t batch = 256;
    const std::chrono::duration<double> elapsed = agent_.loop().now() - started_;
    const auto owed = static_cast<std::int64_t>(per_second_ * elapsed.count()) - counts_.begun;
    for (auto left = std::min(owed, batch); left > 0; --left) begin();
    tick_.after(owed > batch ? 1us : 1ms);
  }

  void begin() {
    ++counts_.begun;
    const std::optional<TxId> id = agent_.try_mint();
    if (!id) {
      ++(agent_.check_room() ? counts_.failed_otherwise : counts_.held_back);
      return;
    }
    const client::Terms terms{*id, agent_.loop().now(), rpc::default_timeout};
    go_on(std::make_shared<client::Attempt>(agent_, terms), offering_.stores);
  }

  void go_on(const AttemptPtr& attempt, Names left) {
    if (left.empty()) {
      return attempt->commit(
          offering_.ending,
          lifetime_.guard([this, began = attempt->terms().began](const auto& verdict) {
            end(began, verdict->cause);
          }));
    }
    attempt->call(rpc::Put{{left.front()}, std::to_string(written_++ % keys), "v"},
                  client::Access::write, lifetime_.guard([=, this](const auto& value) {
                    value ? go_on(attempt, left.subspan(1))
                          : end(attempt->terms().began, value.failure());
                  }));
  }

  void end(Instant began, const std::optional<Failure>& failure) {
    if (failure) {
      ++(failure->kind == ErrorKind::overloaded ? counts_.refused : counts_.failed_otherwise);
    } else {
      const std::chrono::duration<float, std::micro> latency = agent_.loop().now() - began;
      counts_.latencies_us.push_back(latency.count());
    }
    if (per_second_ == 0) begin();
  }

  /// So many that none waits for another's lock.
  static constexpr std::int64_t keys = 10'000'000;

  client::Agent& agent_;
  const Offering& offering_;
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
  Measurement committed;
  double refused = 0;
  double held_back = 0;
  double failed_otherwise = 0;
  double most_mb = 0;
};

Rates run_flood(const Offering& offering, const std::function<void(Flood&)>& start) {
  constexpr std::chrono::seconds time{10};
  const Cores cores;
  cores.use_servers();
  local::Cluster cluster{{}, {"--store", "east", "--store", "west"}};
  std::list<local::Process> voters;
  for (const std::string& name : offering.ending.voters) {
    local::Process& voter = voters.emplace_back(
        cluster.aimed({local::sibling_program("assent-bench"), "participant", "--name", name}));
    voter.write("\n");
    voter.read_line();
  }
  cores.use_makers();
  Client client = cluster.client();
  client.begin().commit();
  io::Loop& loop = client.agent().loop();
  std::optional<Flood> flood;
  io::run_on(loop, [&] { start(flood.emplace(client.agent(), offering)); });

  double most_mb = 0;
  const Instant began = loop.now();
  for (; loop.now() < began + time; std::this_thread::sleep_for(100ms))
    most_mb = std::max(most_mb, cluster.process(local::Cluster::coordinator).resident_mb());
  Flood::Counts counts;
  io::run_on(loop, [&] {
    counts = flood->take_counts();
    flood.reset();
  });

  const std::chrono::duration<double> elapsed = loop.now() - began;
  const auto rate = [&](std::int64_t count) {
    return static_cast<double>(count) / elapsed.count();
  };
  return {rate(counts.begun),
          summarize(std::ssize(counts.latencies_us), elapsed, counts.latencies_us),
          rate(counts.refused),
          rate(counts.held_back),
          rate(counts.failed_otherwise),
          most_mb};
}

struct Round {
  /// The mean of the rates just before and just after, since the machine's speed drifts.
  double capacity = 0;
  Rates twice;
  double kept() const { return twice.committed.per_second / capacity; }
};

void overload(std::string_view name, const Offering& offering) {
  const auto find_capacity = [&] {
    return run_flood(offering, [](Flood& flood) { flood.keep_in_flight(1024); })
        .committed.per_second;
  };
  std::array<Round, 5> rounds;
  double latest = find_capacity();
  for (auto& [capacity, twice] : rounds) {
    const double before = latest;
    twice = run_flood(offering, [&](Flood& flood) { flood.offer(2 * before); });
    latest = find_capacity();
    capacity = std::midpoint(before, latest);
  }
  std::ranges::sort(rounds, {}, &Round::kept);
  const Round& median = rounds.at(rounds.size() / 2);
  const Rates& twice = median.twice;
  say("{}: {:.0f} commits a second with 1,024 in flight", name, median.capacity);
  say("  offered {:.0f}: {:.0f} commit, the server refuses {:.0f}, the client {:.0f}, and {:.0f} "
      "fail",
      twice.begun, twice.committed.per_second, twice.refused, twice.held_back,
      twice.failed_otherwise);
  say("  commits take {:.0f} ms at p50 and {:.0f} at p99, in at most {:.0f} MB",
      twice.committed.p50_us / 1000, twice.committed.p99_us / 1000, twice.most_mb);
  say("  so it keeps {:.2f} of its rate; from {:.2f} to {:.2f} in {} rounds", median.kept(),
      rounds.front().kept(), rounds.back().kept(), rounds.size());
}

}  // namespace

void run_overload() {
  overload("two votes", {.ending = {.voters = {"first", "second"}}});
  overload("one write", {{"east"}});
  overload("a write in each of two stores", {{"east", "west"}});
}

}  // namespace assent::bench
