#include <thread>

#include "scene.h"
#include "testbed.h"
#include "workload.h"

namespace assent::chaos {
namespace {

constexpr unsigned thread_count = 6;
constexpr std::chrono::milliseconds think_time{1};

std::unique_ptr<Workload> make_workload(Client& client, const Testbed& testbed,
                                        const std::string& name) {
  if (name == "orchestration") return make_orchestration_workload(client, testbed.client_flags());
  if (name == "lease") return make_lease_workload(client);
  if (name == "conversation") return make_conversation_workload(client);
  return make_store_workload(client, name);
}

/// Threads of this process, working on a coordinator and two stores.
class StoreScene final : public Scene {
 public:
  StoreScene(const RunOptions& options, OnCommit on_commit)
      : on_commit_{std::move(on_commit)},
        testbed_{options.seed,
                 options.plant == "lying-disk" ? Testbed::Disks::lying : Testbed::Disks::honest},
        workload_{make_workload(client_, testbed_, options.workload)} {
    threads_.reserve(thread_count);
    for (unsigned number = 1; number <= thread_count; ++number) {
      threads_.emplace_back([this, seed = options.seed * thread_count + number](
                                const std::stop_token& stop) { work(seed, stop); });
    }
  }

  Fault inflict() override {
    const std::optional<Fault> own = workload_->inflict();
    return own ? *own : testbed_.inflict();
  }
  void check_alive() override { testbed_.check_alive(); }

  void stop_work() override {
    for (std::jthread& thread : threads_) thread.request_stop();
    threads_.clear();
  }

  check::History& history() override { return workload_->history(); }
  std::vector<check::Violation> judge() override { return workload_->judge(); }

 private:
  void work(std::uint64_t seed, const std::stop_token& stop) {
    std::minstd_rand random{seed};
    while (!stop.stop_requested()) {
      const Instant began = std::chrono::steady_clock::now();
      if (workload_->run_scope(random)) on_commit_(std::chrono::steady_clock::now() - began);
      std::this_thread::sleep_for(think_time);
    }
  }

  OnCommit on_commit_;
  Testbed testbed_;
  Client client_ = testbed_.client();
  std::unique_ptr<Workload> workload_;
  std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<Scene> make_store_scene(const RunOptions& options, Scene::OnCommit on_commit) {
  return std::make_unique<StoreScene>(options, std::move(on_commit));
}

}  // namespace assent::chaos
