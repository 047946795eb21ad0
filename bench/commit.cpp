#include <iostream>
#include <list>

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
  explicit Commit(Placement placement) : deployment_{placement, {}} {
    for (const std::string name : {"first", "second"}) {
      if (local::Cluster* const cluster = deployment_.cluster()) {
        const auto command = cluster->aimed({local::sibling_program("assent-bench"), "participant", "--name", name});
        ask_commits(processes_.emplace_back(command));
      } else {
        hosted_.push_back(client_.host(name, std::make_shared<NoOp>()));
      }
    }
  }

  void run(Random& /*random*/) override { client_.atomically(enlist_both, {.retries = 0}); }

  Awaitable<> async_run(Random& /*random*/) override {
    const auto body = [](AsyncTransaction& tx) -> Awaitable<> { co_return enlist_both(tx); };
    return client_.async_atomically(body, {.retries = 0});
  }

  void verify(std::int64_t operations) override {
    const auto check = [&](std::int64_t commits) {
      if (commits == operations) return;
      throw std::runtime_error{fmt::format("a participant saw {} commits of {}", commits, operations)};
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

std::unique_ptr<Workload> make_commit(Placement placement) {
  return std::make_unique<Commit>(placement);
}

int run_participant(const std::string& name, const std::string& coordinator, const ClientOptions& options) {
  Client client{coordinator, options};
  const Hosted<NoOp> resource = client.host(name, std::make_shared<NoOp>());
  for (std::string line; std::getline(std::cin, line);) std::cout << resource->commits() << '\n' << std::flush;
  return EXIT_SUCCESS;
}

}  // namespace assent::bench
