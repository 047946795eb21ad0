#include <array>
#include <csignal>
#include <mutex>
#include <thread>

#include <assent/client/together.h>
#include <assent/local/process.h>
#include <assent/sim/sagas.h>

#include "workload.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;

class OrchestrationWorkload final : public Workload {
 public:
  OrchestrationWorkload(Client& client, std::vector<std::string> flags)
      : sagas_{client, [](int /*odds*/) { return false; }}, command_{std::move(flags)} {
    command_.insert(command_.begin(), {local::sibling_program("assent-chaos"), "saga-worker"});
    for (std::optional<local::Process>& worker : workers_) worker.emplace(command_);
  }

  bool run_scope(std::minstd_rand& random) override {
    constexpr std::array stores{"east", "west", "main"};
    std::unique_lock lock{mutex_};
    // Only this thread touches it until the end.
    check::Saga& saga = history_.sagas.emplace_back(
        check::Saga{fmt::format("saga{}", history_.sagas.size()), stores.at(random() % 3),
                    stores.at(random() % 3), fmt::format("door{}", random() % 20),
                    static_cast<int>(random() % 3), random() % 2 == 0});
    lock.unlock();

    for (int tries = 0; tries < 20 && !saga.has_started; ++tries) {
      client::run_here(sagas_.start(saga));
      if (!saga.has_started) std::this_thread::sleep_for(20ms);
    }
    if (saga.has_started) client::run_here(sagas_.audit(saga, 200ms));
    saga.trail.reset();  // It is read again at the end, when nothing more can happen to it.
    return saga.has_started;
  }

  std::optional<Fault> inflict() override {
    if (random_() % 3 != 0) return std::nullopt;
    const std::size_t number = random_() % workers_.size();
    std::optional<local::Process>& worker = workers_.at(number);
    if (worker.value().has_exited())
      throw std::runtime_error{
          fmt::format("a worker ended by itself, with status {}", worker->wait())};
    const bool is_kill = random_() % 4 != 0;
    worker->signal(is_kill ? SIGKILL : SIGSTOP);
    std::this_thread::sleep_for(1ms * static_cast<int>(10 + random_() % 150));
    is_kill ? void(worker.emplace(command_)) : worker->signal(SIGCONT);
    return Fault{is_kill ? "kill -9" : "SIGSTOP", fmt::format("worker {}", number + 1)};
  }

  check::History& history() override { return history_; }

  std::vector<check::Violation> judge() override {
    const Instant give_up = std::chrono::steady_clock::now() + 2min;
    for (bool is_over = false; !is_over && std::chrono::steady_clock::now() < give_up;) {
      is_over = true;
      for (check::Saga& saga : history_.sagas) {
        if (!saga.trail) client::run_here(sagas_.audit(saga, 50ms));
        is_over = is_over && saga.trail;
      }
    }
    return check::judge(history_);
  }

 private:
  sim::Sagas sagas_;
  std::vector<std::string> command_;
  std::array<std::optional<local::Process>, 2> workers_;
  std::minstd_rand random_{std::random_device{}()};
  std::mutex mutex_;
  check::History history_;
};

}  // namespace

std::unique_ptr<Workload> make_orchestration_workload(Client& client,
                                                      std::vector<std::string> flags) {
  return std::make_unique<OrchestrationWorkload>(client, std::move(flags));
}

void run_saga_worker(const std::string& coordinator, const ClientOptions& options) {
  Client client{coordinator, options};
  std::minstd_rand random{std::random_device{}()};
  sim::Sagas sagas{client, [&](int odds) { return random() % static_cast<unsigned>(odds) == 0; }};
  client::run_here(sagas.work({}));
}

}  // namespace assent::chaos
