#include <atomic>
#include <mutex>
#include <random>
#include <thread>
#include <unistd.h>

#include <assent/admin.h>
#include <assent/io/signals.h>
#include <assent/local/cluster.h>
#include <assent/logging.h>
#include <assent/store.h>

#include "program.h"

namespace assent::cli {
namespace {

using namespace std::chrono_literals;

constexpr int accounts = 100;
constexpr std::int64_t opening_balance = 1000;
constexpr int tellers = 8;
/// Sooner than the default of 2 s, to keep the demo short.
constexpr ScopeOptions brisk{.retries = 100, .retry_delay = 100ms};

template <class... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  fmt::print("{}{}\n", isatty(STDOUT_FILENO) != 0 ? "\r\033[K" : "",
             fmt::format(format, std::forward<Args>(args)...));
  std::fflush(stdout);
}

/// A participant that keeps nothing, and vetoes the first few transactions that it is asked about.
class RiskCheck final : public Resource {
 public:
  Vote prepare(TxId /*tx*/) override {
    if (vetoes_-- > 0) throw std::runtime_error{"the risk model is still loading"};
    return Vote::read_only;
  }
  void commit(TxId /*tx*/) override {}
  void abort(TxId /*tx*/) override {}
  std::vector<TxId> recover() override { return {}; }

 private:
  int vetoes_ = 3;
};

/// Accounts in two stores. Each transfer also counts itself in both, so that the audit can tell if
/// one was lost, split or applied twice.
class Bank {
 public:
  explicit Bank(Client& client) : client_{client} {
    client_.atomically([&](Transaction& tx) {
      for (int number = 0; number < accounts; ++number) {
        east_.add(tx, account(number), opening_balance);
        west_.add(tx, account(number), opening_balance);
      }
    });
  }

  void transfer(Transaction& tx, int teller, std::minstd_rand& random) {
    std::uniform_int_distribution any_account{0, accounts - 1};
    const int amount = std::uniform_int_distribution{-50, 50}(random);
    const std::string counter = fmt::format("count/{}", teller);
    ++runs_;
    east_.add(tx, account(any_account(random)), -amount);
    east_.add(tx, counter, 1);
    west_.add(tx, account(any_account(random)), amount);
    west_.add(tx, counter, 1);
    tx.after_commit([this] { ++committed_; });
  }

  void run_teller(int teller, const std::stop_token& stop) {
    std::minstd_rand random{static_cast<unsigned>(teller + 1)};
    try {
      while (!stop.stop_requested())
        client_.atomically([&](Transaction& tx) { transfer(tx, teller, random); }, brisk);
    } catch (const Error& error) {
      say("  a teller gave up: {}", error.what());
      ++failures_;
    }
  }

  std::int64_t committed() const { return committed_; }
  std::int64_t aborted() const { return runs_ - committed_; }

  bool audit() {
    Transaction tx = client_.begin();
    const std::int64_t money = sum(tx, east_, "account") + sum(tx, west_, "account");
    const std::int64_t in_east = sum(tx, east_, "count");
    const std::int64_t in_west = sum(tx, west_, "count");
    tx.commit();
    for (int tries = 0; tries < 100 && !Admin{client_}.transactions().empty(); ++tries)
      std::this_thread::sleep_for(50ms);

    bool passed = true;
    const auto check = [&](std::string_view what, std::int64_t found, std::int64_t expected) {
      say("  {:<36}{:>8}   {}", what, found,
          found == expected ? "ok" : fmt::format("WRONG: expected {}", expected));
      passed = passed && found == expected;
    };
    check("money in both stores", money, 2 * opening_balance * accounts);
    say("  {:<36}{:>8}", "transfers reported as committed", committed());
    check("transfers that east applied", in_east, committed());
    check("transfers that west applied", in_west, committed());
    check("transfers that failed for good", failures_, 0);
    check("transactions left unfinished", std::ssize(Admin{client_}.transactions()), 0);
    return passed;
  }

 private:
  static std::string account(int number) { return fmt::format("account/{:03}", number); }

  static std::int64_t sum(Transaction& tx, const Store& store, const std::string& folder) {
    std::int64_t total = 0;
    for (const Row& row : store.scan(tx, folder + "/", folder + "0"))
      total += std::stoll(row.value);
    return total;
  }

  Client& client_;
  Store east_{client_, "east"};
  Store west_{client_, "west"};
  std::atomic<std::int64_t> runs_ = 0;
  std::atomic<std::int64_t> committed_ = 0;
  std::atomic<std::int64_t> failures_ = 0;
};

void show_veto(Client& client, Bank& bank) {
  client.host("risk", RiskCheck{});
  std::minstd_rand random;
  const auto checked_transfer = [&](Transaction& tx) {
    bank.transfer(tx, 0, random);
    tx.enlist("risk");
  };
  try {
    client.atomically(checked_transfer, {.retries = 0});
  } catch (const PersistenceException& error) {
    say("  With retries off, the caller gets a PersistenceException:\n    {}", error.what());
  }
  say("  With retries on, the scope runs again by itself:");
  int run = 0;
  client.atomically(
      [&](Transaction& tx) {
        say("    run {}, as transaction {}", ++run, tx.id());
        checked_transfer(tx);
      },
      brisk);
  say("    committed");
}

/// Shows progress for a while. Returns false if the user interrupts.
bool watch(const Bank& bank, const io::StopSignals& signals, std::chrono::milliseconds time) {
  constexpr auto tick = 100ms;
  for (; time > 0ms; time -= tick) {
    const std::int64_t before = bank.committed();
    if (signals.arrives_within(tick)) return false;
    if (isatty(STDOUT_FILENO) == 0) continue;
    fmt::print("\r\033[K  {} committed, {} a second", bank.committed(),
               (bank.committed() - before) * (1s / tick));
    std::fflush(stdout);
  }
  return true;
}

bool kill_each_in_turn(local::Cluster& cluster, Bank& bank, const io::StopSignals& signals) {
  std::vector<std::jthread> threads;
  threads.reserve(tellers);
  for (int teller = 0; teller < tellers; ++teller) {
    threads.emplace_back(
        [&bank, teller](const std::stop_token& stop) { bank.run_teller(teller, stop); });
  }
  if (!watch(bank, signals, 1s)) return false;
  for (const std::string member : {"east", "west", local::Cluster::coordinator}) {
    say("  kill -9 {:<12} after {} transfers", member, bank.committed());
    cluster.stop(member);
    const bool goes_on = watch(bank, signals, 300ms);
    cluster.start(member);
    if (!goes_on || !watch(bank, signals, 1200ms)) return false;
    say("  restarted; {} transfers so far, and about {} runs aborted and retried", bank.committed(),
        bank.aborted());
  }
  return true;
}

int demo() {
  const auto signals = io::StopSignals::for_a_tool();
  say("1. Starting a coordinator and two stores, each a process of its own");
  local::Cluster cluster{{"east", "west"},
                         {},
                         local::Cluster::Wire::plain,
                         std::filesystem::read_symlink("/proc/self/exe")};
  for (const std::string member : {local::Cluster::coordinator, "east", "west"}) {
    say("  {:<12} pid {}, on {}", member, cluster.process(member).pid(),
        cluster.port(member).address());
  }
  Client client = cluster.client();
  Bank bank{client};

  say("\n2. A participant votes no");
  show_veto(client, bank);

  say("\n3. {} threads move money between the stores, while each process is killed", tellers);
  if (!kill_each_in_turn(cluster, bank, signals)) {
    say("Interrupted.");
    return EXIT_FAILURE;
  }

  say("\n4. Audit");
  const bool passed = bank.audit();
  say("\n{}", passed ? "The books balance." : "The audit FAILED.");
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

void add_demo(Program& program) {
  program.command(program.root(), "demo",
                  "Run transfers across two stores, kill everything, and audit", [] {
                    logging::set_level(logging::Level::error);
                    return demo();
                  });
}

}  // namespace assent::cli
