// Three instances of a job start together. One at a time has the lease, and only the first does the
// work. Then one stalls until its lease has expired, and what it writes afterwards is refused.
// Usage: nightly_report DATA_DIRECTORY

#include <future>
#include <iostream>

#include <assent/leases.h>
#include <assent/server.h>
#include <assent/store.h>

using namespace std::chrono_literals;

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument{"give a data directory"};
  const assent::Server server{argv[1]};
  assent::Client client = server.client();
  const assent::Leases leases{client};
  const assent::Store reports{client, "main"};

  const auto write_unless_done = [&](const assent::Lease& lease, const std::string& day) {
    return client.atomically([&](assent::Transaction& tx) {
      leases.require(tx, lease);
      if (reports.get(tx, day)) return false;
      reports.put(tx, day, "all is well");
      return true;
    });
  };

  const auto instance = [&] {
    const assent::LeaseResult locked = leases.lock("nightly-report", assent::Leases::new_owner());
    if (!locked) throw std::runtime_error{"gave up waiting"};
    const assent::Renewal renewal = leases.keep(locked.lease, 30s);  // However long the work takes.
    const bool wrote = write_unless_done(locked.lease, "monday");
    leases.unlock(locked.lease);
    return wrote ? 1 : 0;
  };
  std::array instances{std::async(std::launch::async, instance),
                       std::async(std::launch::async, instance),
                       std::async(std::launch::async, instance)};
  int written = 0;
  for (std::future<int>& result : instances) written += result.get();
  std::cout << "3 instances wrote " << written << " report\n";

  const assent::Lease stalled =
      leases.lock("nightly-report", "slow", {.max_duration = 100ms}).lease;
  const assent::Lease next = leases.lock("nightly-report", "quick").lease;
  std::cout << "token " << stalled.token << " expired, and " << next.token << " followed\n";
  try {
    write_unless_done(stalled, "tuesday");
  } catch (const assent::LeaseLost&) {
    std::cout << "the stalled instance was refused\n";
  }
  leases.unlock(next);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
