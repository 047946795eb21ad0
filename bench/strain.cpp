// Conditions that no target names.

#include <atomic>
#include <deque>
#include <future>
#include <thread>

#include <assent/local/cluster.h>
#include <assent/orchestrations.h>
#include <assent/shapes.h>
#include <assent/store.h>

#include "rounds.h"
#include "votes.h"

namespace assent::bench {
namespace {

using namespace std::chrono_literals;

/// A write to "main", on a connection and key that are the calling thread's own.
class OwnConnections final : public Workload {
 public:
  OwnConnections(const local::Cluster& cluster, int count) {
    for (int number = 0; number < count; ++number) clients_.push_back(cluster.client());
  }

  void run(Random& /*random*/) override {
    thread_local const std::size_t number = taken_++ % clients_.size();
    Client& client = clients_[number];
    client.atomically(
        [&](Transaction& tx) { Store{client, "main"}.put(tx, std::to_string(number), "v"); });
  }

 private:
  std::deque<Client> clients_;
  std::atomic<std::size_t> taken_ = 0;
};

void connections() {
  local::Cluster cluster;
  for (const int count : {10, 100, 1000}) {
    OwnConnections workload{cluster, count};
    const Measurement result = measure(workload, {Load::Style::clients, count}, 3s);
    say("{:>4} connections, a write on each: {:.0f} a second, p99 {:.0f} ms, {:.0f} MB resident",
        count, result.per_second, result.p99_us / 1000,
        cluster.process(local::Cluster::coordinator).resident_mb());
  }
}

class Contrary final : public NoOp {
  Vote prepare(TxId /*tx*/) override { return ++votes_ % 2 == 0 ? Vote::no : Vote::yes; }
  int votes_ = 0;
};

void retries() {
  const local::Cluster cluster;
  Client client = cluster.client();
  Votes willing{client, "willing", 1, std::make_shared<NoOp>};
  Votes contrary{client, "contrary", 1, std::make_shared<Contrary>};
  contrary.options = {.retries = 1000, .retry_delay = 0s};
  for (const Load& load : {Load{}, Load{Load::Style::in_flight, 1024}}) {
    say("{:>4} at a time: {:.0f} commits a second, and {:.0f} if every other try aborts",
        load.count, measure(willing, load, 1s).per_second, measure(contrary, load, 1s).per_second);
  }
}

class Slow final : public NoOp {
  Vote prepare(TxId /*tx*/) override {
    std::this_thread::sleep_for(50ms);
    return Vote::yes;
  }
};

void slow_participant() {
  const local::Cluster cluster;
  Client client = cluster.client();
  Votes fast{client, "fast", 2, std::make_shared<NoOp>};
  Votes slow{client, "slow", 1, std::make_shared<Slow>};
  slow.enlist_too("fast0");
  const Load load{Load::Style::clients, 16};
  const double alone = measure(fast, load, 2s).per_second;
  auto others = std::async(std::launch::async, [&] { measure(slow, load, 2s); });
  say("16 clients: {:.0f} a second, and {:.0f} while 16 more also use a participant that takes 50 "
      "ms to vote",
      alone, measure(fast, load, 2s).per_second);
  others.get();
}

void slow_disk() {
  local::Cluster cluster;
  cluster.stop(local::Cluster::coordinator);
  cluster.start(local::Cluster::coordinator,
                {{"LD_PRELOAD=" + local::sibling_program("libassent-slow-disk.so").string()}});
  Client client = cluster.client();
  Votes votes{client, "voter", 2, std::make_shared<NoOp>};
  for (const Load& load :
       {Load{}, Load{Load::Style::clients, 64}, Load{Load::Style::in_flight, 1024}}) {
    const Measurement result = measure(votes, load, 2s);
    say("syncs of 5 ms, {:>4} at a time: {:.0f} a second, p50 {:.1f} ms", load.count,
        result.per_second, result.p50_us / 1000);
  }
}

struct Stateless {};
BOOST_DESCRIBE_STRUCT(Stateless, (), ())

void listings() {
  const local::Port http;
  const local::Cluster cluster{{}, {"--http", http.address()}};
  Client client = cluster.client();
  const Orchestrations flows{client};
  const Orchestration<Stateless> sleeper = shapes::scope("sleeper", shapes::delay("a day", 24h));
  const std::string bearer =
      "Authorization: Bearer " + local::read_file(cluster.token_file()).substr(0, 64);
  int count = 0;
  const auto start_some = [&](AsyncTransaction& tx) -> Awaitable<> {
    for (int each = 0; each < 100; ++each)
      co_await flows.start(tx, sleeper, std::to_string(++count), {});
  };
  for (const int mark : {100'000, 1'000'000}) {
    while (count < mark)
      run_coroutines(50, [&](int) { return client.async_atomically(start_some); });
    say("{} instances, each with a message queued:", count);
    for (const char* path :
         {"metrics", "readyz", "api/queues", "api/instances?orchestration=sleeper&status=",
          "api/instances?orchestration=sleeper&status=suspended"}) {
      say("  GET /{}: {:.1f} ms", path,
          microseconds_for([&] {
            if (!http.exchange(fmt::format("GET /{} HTTP/1.1\r\n{}\r\n\r\n", path, bearer))
                     .starts_with("HTTP/1.1 200"))
              throw std::runtime_error{"the console refused"};
          }) / 1000);
    }
    say("  assent instance list: {:.0f} ms",
        microseconds_for([&] {
          local::Process tool{
              cluster.aimed({local::sibling_program("assent"), "instance", "list", "sleeper"})};
          int lines = 0;
          while (tool.read_line()) ++lines;
          if (lines < count) throw std::runtime_error{"the listing is short"};
        }) / 1000);
  }
}

}  // namespace

void run_strain(const std::string& only) {
  run_cases({{"connections", connections},
             {"retries", retries},
             {"slow-participant", slow_participant},
             {"slow-disk", slow_disk},
             {"listings", listings},
             {"overload", run_overload}},
            only);
}

}  // namespace assent::bench
