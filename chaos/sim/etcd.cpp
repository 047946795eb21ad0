#include <algorithm>

#include <assent/sim/etcd.h>

namespace assent::sim {

using replica::Etcd;

class EtcdCluster::Client final : public Etcd {
 public:
  Client(EtcdCluster& cluster, Machine& machine) : cluster_{cluster}, machine_{machine} {}

  void run(const Step& step, Callback<Answer> done) override {
    World& world = cluster_.world_;
    const auto waiting = std::make_shared<Callback<Answer>>(std::move(done));
    answer_after(patience, waiting, Failure{ErrorKind::unavailable, "cannot reach etcd"});

    const std::optional<Duration> there = world.network().time_between(machine_.name(), name);
    const auto is_too_large = [&](const Row& row) {
      return row.value.size() > cluster_.most_value_bytes_;
    };
    if (!there || !machine_.is_alive() || std::ranges::any_of(step.puts, is_too_large)) return;
    auto reply = lifetime_.guard([this, waiting](Answer answer) {
      if (const auto back = cluster_.world_.network().time_between(name, machine_.name()))
        answer_after(*back, waiting, std::move(answer));
    });
    cluster_.machine_.schedule(world.now() + *there,
                               [&cluster = cluster_, step, reply = std::move(reply)]() mutable {
                                 reply(cluster.run(step));
                               });
  }

  void compact(replica::Revision /*revision*/, Callback<> done) override {
    machine_.post(lifetime_.guard([done = std::move(done)]() mutable { done({}); }));
  }

 private:
  void answer_after(Duration time, std::shared_ptr<Callback<Answer>> waiting,
                    Result<Answer> answer) {
    machine_.schedule(
        cluster_.world_.now() + time,
        lifetime_.guard([waiting = std::move(waiting), answer = std::move(answer)]() mutable {
          if (*waiting) std::exchange(*waiting, nullptr)(std::move(answer));
        }));
  }

  EtcdCluster& cluster_;
  Machine& machine_;
  io::Lifetime lifetime_;
};

std::unique_ptr<Etcd> EtcdCluster::connect(Machine& from) {
  return std::make_unique<Client>(*this, from);
}

std::size_t EtcdCluster::bytes() const {
  std::size_t total = 0;
  for (const auto& [key, item] : items_) total += key.size() + item.value.size();
  return total;
}

Etcd::Answer EtcdCluster::run(const Etcd::Step& step) {
  Etcd::Answer answer{
      std::ranges::all_of(step.conditions, [this](const auto& each) { return holds(each); }),
      replica::Revision{++revision_}};
  if (answer.held) {
    for (const Row& row : step.puts) items_[row.key] = {row.key, row.value, answer.revision};
    for (const Etcd::Span& span : step.erasures) {
      const auto [first, last] = within(span);
      items_.erase(first, last);
    }
  }
  for (const Etcd::Span& span : step.reads) {
    std::vector<Etcd::Item>& found = answer.found.emplace_back();
    for (auto [item, last] = within(span); item != last; ++item) {
      found.push_back(item->second);
      if (std::ssize(found) == span.limit) break;
    }
  }
  return answer;
}

bool EtcdCluster::holds(const Etcd::Condition& condition) const {
  const auto found = items_.find(condition.key);
  if (found == items_.end()) return !condition.value && condition.changed == replica::Revision{};
  return condition.value ? found->second.value == condition.value
                         : found->second.changed == condition.changed;
}

std::pair<EtcdCluster::Items::iterator, EtcdCluster::Items::iterator> EtcdCluster::within(
    const Etcd::Span& span) {
  if (span.stop.empty()) return items_.equal_range(span.start);
  return {items_.lower_bound(span.start), items_.lower_bound(span.stop)};
}

}  // namespace assent::sim
