#include <limits>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <assent/admin.h>
#include <assent/console/json.h>
#include <assent/conversations.h>

#include "routes.h"

namespace assent::console {
namespace {

using prometheus::MetricType;

double in_seconds(Duration time) {
  return std::chrono::duration<double>{time}.count();
}

class Metrics {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  /// Those that follow belong to it.
  Metrics& family(const std::string& name, MetricType type, const std::string& help) {
    families_.push_back({"assent_" + name, help, type, {}});
    return *this;
  }

  template <class Number>
  Metrics& add(Number value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return *this;
  }

  void add(const Histogram& times) {
    auto& histogram = families_.back().metric.emplace_back().histogram;
    histogram.sample_sum = in_seconds(times.sum);
    for (std::size_t index = 0; index < times.counts.size(); ++index) {
      histogram.sample_count += static_cast<std::uint64_t>(times.counts[index]);
      histogram.bucket.push_back(
          {histogram.sample_count,
           index < times.bounds_us.size()
               ? in_seconds(std::chrono::microseconds{times.bounds_us[index]})
               : std::numeric_limits<double>::infinity()});
    }
  }

  std::string text() const { return prometheus::TextSerializer{}.Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

constexpr MetricType counter = MetricType::Counter;
constexpr MetricType gauge = MetricType::Gauge;

void add_status(Metrics& out, const Status& status) {
  out.family("info", gauge, "The release").add(1, {{"version", status.version}});
  out.family("uptime_seconds", gauge, "Since the server started").add(in_seconds(status.uptime));
  out.family("connections", gauge, "Open connections").add(status.connections);
  out.family("transactions_total", counter, "Transactions that have ended")
      .add(status.totals.committed, {{"outcome", "committed"}})
      .add(status.totals.aborted, {{"outcome", "aborted"}});
  out.family("deadlocks_total", counter, "Victims of deadlocks").add(status.totals.deadlocks);
  out.family("transactions_unfinished", gauge, "Transactions in progress").add(status.unfinished);
  out.family("transactions_in_doubt", gauge, "Those that cannot end until someone is back")
      .add(status.in_doubt);
  out.family("transactions_heuristic", gauge, "Heuristic outcomes, or a store's forced branches")
      .add(status.heuristic);
  out.family("oldest_transaction_seconds", gauge, "The age of the oldest in progress")
      .add(in_seconds(status.oldest));
  out.family("lock_waits", gauge, "Longer waits for locks, up to 1000").add(status.waits.size());
  out.family("log_sync_seconds", MetricType::Histogram, "Synced writes of the log")
      .add(status.sync_time);
  out.family("participant_connected", gauge,
             "Whether a participant and the coordinator are in touch");
  for (const ParticipantSummary& participant : status.participants)
    out.add(participant.is_connected,
            {{"name", participant.name}, {"kind", name_of(participant.kind)}});
}

void add_group(Metrics& out, const GroupStatus& group) {
  out.family("group_leader", gauge, "Whether this node leads its group")
      .add(group.nodes.at(0).role == NodeRole::leader);
  out.family("group_log_bytes", gauge, "How much of the log is in etcd").add(group.bytes_in_etcd);
  out.family("group_node", gauge, "Each node's role");
  for (const NodeSummary& node : group.nodes)
    out.add(1, {{"node", node.address}, {"role", name_of(node.role)}});
  out.family("group_lag_entries", gauge, "How much of the log each node has yet to apply");
  for (const NodeSummary& node : group.nodes) out.add(node.lag_entries, {{"node", node.address}});
  out.family("group_lag_bytes", gauge, "The same in bytes");
  for (const NodeSummary& node : group.nodes) out.add(node.lag_bytes, {{"node", node.address}});
}

void add_queues(Metrics& out, const std::vector<QueueSummary>& queues) {
  const auto add = [&](const char* name, const char* help, auto value_of) {
    out.family(name, gauge, help);
    for (const QueueSummary& queue : queues)
      out.add(std::invoke(value_of, queue), {{"queue", queue.name}});
  };
  add("queue_messages", "Messages waiting", &QueueSummary::messages);
  add("queue_bytes", "Their size", &QueueSummary::bytes);
  add("queue_oldest_seconds", "The age of the oldest",
      [](const QueueSummary& queue) { return in_seconds(queue.oldest); });
  add("queue_half_ended_dialogs", "Dialogs that only the other side has ended",
      &QueueSummary::half_ended);
  add("queue_parked_groups", "Groups that wait for an operator", &QueueSummary::parked);
}

}  // namespace

Response metrics(Client& client) {
  const Status status = Admin{client}.status();
  Metrics out;
  add_status(out, status);
  if (status.group) add_group(out, *status.group);
  if (status.is_coordinator()) {
    out.family("commit_seconds", MetricType::Histogram,
               "From a request to commit until it is answered")
        .add(status.commit_time);
    add_queues(out, Conversations{client}.queues());
  }
  return {200, "text/plain; version=0.0.4; charset=utf-8", out.text()};
}

}  // namespace assent::console
