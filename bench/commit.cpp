#include <iostream>
#include <list>
#include <thread>

#include <assent/admin.h>

#include "deployment.h"
#include "no_op.h"

namespace assent::bench {
namespace {

void enlist_both(TransactionBase& tx) {
  tx.enlist("first");
  tx.enlist("second");
}

class Commit final : public Workload {
 public:
  explicit Commit(const WorkloadOptions& options) : deployment_{options, {}} {
    for (const std::string name : {"first", "second"}) {
      if (local::Cluster* const cluster = deployment_.cluster()) {
        const auto command =
            cluster->aimed({local::sibling_program("assent-bench"), "participant", "--name", name,
                            "--hides-gap", fmt::format("{}", options.hides_gap)});
        ask_commits(processes_.emplace_back(command));
      } else {
        hosted_.push_back(
            client_.host(name, std::make_shared<NoOp>(), {.hides_gap = options.hides_gap}));
      }
    }
  }

  void run(Random& /*random*/) override { client_.atomically(enlist_both, {.retries = 0}); }

  Awaitable<> async_run(Random& /*random*/) override {
    const auto body = [](AsyncTransaction& tx) -> Awaitable<> { co_return enlist_both(tx); };
    return client_.async_atomically(body, {.retries = 0});
  }

  void verify(std::int64_t operations) override {
    deployment_.check_scraped();
    while (!Admin{client_}.transactions().empty())
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    const auto check = [&](std::int64_t commits) {
      if (commits == operations) return;
      throw std::runtime_error{
          fmt::format("a participant saw {} commits of {}", commits, operations)};
    };
    for (local::Process& process : processes_) check(ask_commits(process));
    for (const Hosted<NoOp>& resource : hosted_) check(resource->commits());
  }

 private:
  static std::int64_t ask_commits(local::Process& process) {
    process.write("\n");
    return std::stoll(process.read_line().value());
  }

  Deployment deployment_;
  std::list<local::Process> processes_;
  Client client_ = deployment_.client();
  std::vector<Hosted<NoOp>> hosted_;
};

}  // namespace

std::unique_ptr<Workload> make_commit(const WorkloadOptions& options) {
  return std::make_unique<Commit>(options);
}

void run_participant(const ParticipantOptions& options) {
  Client client{options.coordinator, options.client};
  const Hosted<NoOp> resource = client.host(options.name, std::make_shared<NoOp>(), options.host);
  for (std::string line; std::getline(std::cin, line);)
    std::cout << resource->commits() << '\n' << std::flush;
}

}  // namespace assent::bench
