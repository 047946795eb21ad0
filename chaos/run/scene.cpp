#include "scene.h"

#include <algorithm>

namespace assent::chaos {
namespace {

constexpr std::chrono::milliseconds think_time{1};

/// In the order of judging. Sagas go on until they have been judged, and the last locks every row.
std::vector<std::string> workloads_in(const std::string& name) {
  if (name != "failover") return {name};
  return {"orchestration", "conversation", "lease", "sql", "append", "bank"};
}

}  // namespace

Scene::Scene(const RunOptions& options, OnCommit on_commit)
    : on_commit_{std::move(on_commit)}, random_{options.seed} {
  const std::vector<std::string> names = workloads_in(options.workload);
  Testbed::Plan plan{options.seed};
  if (options.workload != "sql") plan.stores = {"east", "west"};
  if (std::ranges::contains(names, "sql")) {
    for (const Place& place : places)
      plan.coordinator_flags.append_range(banks_.emplace_back(place).server.flag(place.name));
  }
  testbed_ = options.workload == "failover"
                 ? make_group_testbed(plan)
                 : make_lone_testbed(plan, options.plant == "lying-disk" ? Testbed::Disks::lying
                                                                         : Testbed::Disks::honest);
  client_.emplace(testbed_->address(), testbed_->cluster().client_options());

  const int threads_each = names.size() == 1 ? 6 : 2;
  for (const std::string& name : names) {
    Workload& workload = *workloads_.emplace_back(make_workload(name));
    for (int count = 0; name != "sql" && count < threads_each; ++count)
      threads_.emplace_back([this, &workload, seed = random_()](const std::stop_token& stop) {
        work(workload, seed, stop);
      });
  }
}

std::unique_ptr<Workload> Scene::make_workload(const std::string& name) {
  const std::vector<std::string> flags{"--coordinator", testbed_->address(), "--token-file",
                                       testbed_->cluster().token_file()};
  if (name == "orchestration") return make_orchestration_workload(*client_, flags);
  if (name == "sql") return make_sql_workload(*client_, flags, banks_, random_(), on_commit_);
  if (name == "lease") return make_lease_workload(*client_);
  if (name == "conversation") return make_conversation_workload(*client_);
  return make_store_workload(*client_, name);
}

void Scene::work(Workload& workload, std::uint64_t seed, const std::stop_token& stop) {
  std::minstd_rand random{seed};
  while (!stop.stop_requested()) {
    const Instant began = std::chrono::steady_clock::now();
    if (workload.run_scope(random)) on_commit_(std::chrono::steady_clock::now() - began);
    std::this_thread::sleep_for(think_time);
  }
}

Fault Scene::inflict() {
  check_alive();
  const std::optional<Fault> own = workloads_.at(random_() % workloads_.size())->inflict();
  return own ? *own : testbed_->inflict();
}

void Scene::check_alive() {
  testbed_->cluster().check_alive();
  for (const auto& workload : workloads_) workload->check_alive();
}

void Scene::stop_work() {
  for (std::jthread& thread : threads_) thread.request_stop();
  for (const auto& workload : workloads_) workload->stop();
  threads_.clear();
}

std::vector<check::Violation> Scene::judge() {
  std::vector<check::Violation> violations;
  for (auto& workload : workloads_)
    violations.append_range(std::exchange(workload, nullptr)->judge());
  return violations;
}

}  // namespace assent::chaos
