#include <thread>

#include <fmt/format.h>

#include <assent/admin.h>
#include <assent/local/cluster.h>
#include <assent/store.h>

#include "rounds.h"
#include "votes.h"

namespace assent::bench {
namespace {

using namespace std::chrono_literals;
using local::Cluster;
using Clock = std::chrono::steady_clock;

constexpr Load pipelined{Load::Style::in_flight, 1024};

double directory_mb(const std::filesystem::path& directory) {
  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{directory}) {
    std::error_code deleted_or_folder;
    const std::uintmax_t size = entry.file_size(deleted_or_folder);
    if (!deleted_or_folder) bytes += size;
  }
  return static_cast<double>(bytes) / 1e6;
}

/// Votes yes, and never manages to commit.
class Stuck final : public NoOp {
  void commit(TxId /*tx*/) override { throw std::runtime_error{"stuck"}; }
};

void leave_unfinished(const Cluster& cluster, std::int64_t count) {
  Client client = cluster.client();
  Votes votes{client, "stuck", 1, std::make_shared<Stuck>, {.hides_gap = true}};
  Random random;
  if (count == 1) return votes.run(random);
  while (count > 0) count -= measure(votes, pipelined, 1ms).operations;
}

void idle() {
  Cluster cluster;
  const local::Process& server = cluster.process(Cluster::coordinator);
  std::this_thread::sleep_for(1s);
  const Duration before = server.processor_time();
  std::this_thread::sleep_for(5s);
  say("idle server: {:.0f} MB resident, {:.3f}% of a core", server.resident_mb(),
      (server.processor_time() - before) * 100.0 / 5s);
}

void long_run() {
  Cluster cluster;
  leave_unfinished(cluster, 1);
  Client client = cluster.client();
  Votes votes{client, "voter", 2, std::make_shared<NoOp>};
  std::int64_t commits = 0;
  for (const std::int64_t mark : {2'500'000, 5'000'000, 7'500'000, 10'000'000}) {
    while (commits < mark) commits += measure(votes, pipelined, 500ms).operations;
    std::this_thread::sleep_for(100ms);
    say("{:>9} commits, {} in doubt: {:.0f} MB resident, {:.0f} MB on disk", commits,
        Admin{client}.transactions().size(), cluster.process(Cluster::coordinator).resident_mb(),
        directory_mb(cluster.data(Cluster::coordinator)));
  }
}

void restart() {
  Cluster cluster;
  leave_unfinished(cluster, 100'000);
  cluster.stop(Cluster::coordinator);
  const Instant start = Clock::now();
  cluster.start(Cluster::coordinator);
  Client client = cluster.client();
  client.atomically([&](Transaction& tx) { Store{client, "main"}.put(tx, "k", "v"); },
                    {.retries = 0});
  const Duration time = Clock::now() - start;
  say("restart with {} unfinished: first commit after {} ms", Admin{client}.transactions().size(),
      time / 1ms);
}

void participants() {
  const Cluster cluster;
  Client client = cluster.client();
  for (const int count : {10, 100, 1000}) {
    Votes votes{client, fmt::format("of{}-", count), count, std::make_shared<NoOp>};
    say("{:>4} participants in a commit: {:.0f} us", count, measure(votes, {}, 1s).p50_us);
  }
}

void rows() {
  for (const int count : {100'000, 10'000'000}) {
    const auto workload = make_transfer({.rows = count});
    const Measurement result = measure(*workload, pipelined, 10s);
    workload->verify(result.operations);
    say("transfer over {:>8} rows: {:.0f} a second, {:.0f} MB resident in a store", count,
        result.per_second, workload->resident_mb());
  }
}

/// Two groups make a dialog, which has four messages queued.
void queues() {
  for (const int groups : {1000, 500'000, 2'000'000}) {
    const auto workload = make_conversation({.groups = groups});
    const Measurement result = measure(*workload, pipelined, 10s);
    say("conversation with {:>7} dialogs and {:>7} messages: {:.0f} a second, {:.0f} MB resident",
        groups / 2, 2 * groups, result.per_second, workload->resident_mb());
  }
}

void worn_queue() {
  const auto workload = make_conversation({});
  std::int64_t operations = 0;
  for (const std::int64_t mark : {0, 1'000'000}) {
    while (operations < mark) operations += measure(*workload, pipelined, 2s).operations;
    const Measurement result = measure(*workload, pipelined, 5s);
    say("a queue that has passed {:>7} messages: {:.0f} a second", operations, result.per_second);
    operations += result.operations;
  }
  workload->verify(operations);
}

void instances() {
  for (const int waiting : {0, 1'000'000}) {
    const auto workload = make_orchestration({.waiting = waiting});
    const Measurement result = measure(*workload, {Load::Style::in_flight, 256}, 10s);
    say("orchestration beside {:>7} waiting instances: {:.0f} a second, {:.0f} MB resident",
        waiting, result.per_second, workload->resident_mb());
  }
}

}  // namespace

void run_growth(const std::string& only) {
  run_cases({{"idle", idle},
             {"long-run", long_run},
             {"restart", restart},
             {"participants", participants},
             {"rows", rows},
             {"queues", queues},
             {"worn-queue", worn_queue},
             {"instances", instances}},
            only);
}

}  // namespace assent::bench
