#include <mutex>
#include <random>
#include <sstream>
#include <thread>

#include <assent/admin.h>
#include <assent/store.h>

#include "workload.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;
using check::Promise;

constexpr std::size_t application_count = 3;

/// Applications and database servers, each a process that may be killed.
class SqlWorkload final : public Workload {
 public:
  SqlWorkload(Client& client, std::vector<std::string> flags, Banks& banks, std::uint64_t seed,
              OnCommit on_commit)
      : client_{client},
        flags_{std::move(flags)},
        banks_{banks},
        random_{seed},
        on_commit_{std::move(on_commit)} {
    for (Application& application : applications_) start(application);
  }
  SqlWorkload(const SqlWorkload&) = delete;
  SqlWorkload& operator=(const SqlWorkload&) = delete;
  ~SqlWorkload() override {
    for (const Application& application : applications_) application.process->signal(SIGKILL);
  }

  std::optional<Fault> inflict() override {
    // Now and then for long enough that the server steps in.
    const Duration span = random_() % 12 == 0 ? 3s : 1ms * static_cast<int>(10 + random_() % 150);
    Application& application = applications_.at(random_() % application_count);
    Bank& bank = banks_.at(random_() % banks_.size());
    std::this_thread::sleep_for(200ms);

    switch (random_() % 9) {
      case 0:
      case 1:
        return std::nullopt;
      case 2:
        bank.server.crash();
        bank.server.start();
        return Fault{"crash", bank.name};
      case 3:
        bank.proxy.cut();
        return Fault{"cut", bank.name};
      case 4:
        bank.proxy.half_close(random_() % 2 == 0 ? local::Proxy::Direction::to_server
                                                 : local::Proxy::Direction::to_client);
        return Fault{"half-close", bank.name};
      case 5:
        application.process->signal(SIGSTOP);
        std::this_thread::sleep_for(span);
        application.process->signal(SIGCONT);
        return Fault{"SIGSTOP", "application"};
      default:
        application.process->signal(SIGKILL);
        application.listener.join();
        start(application);
        return Fault{"kill -9", "application"};
    }
  }

  void check_alive() override {
    for (Application& application : applications_) {
      if (application.process->has_exited())
        throw std::runtime_error{"an application ended by itself: " +
                                 local::read_file(scratch_ / "log")};
    }
  }

  /// One is killed, so that the run ends with whatever that leaves.
  void stop() override {
    applications_.front().process->signal(SIGKILL);
    for (Application& application : applications_) application.process->close_input();
    for (Application& application : applications_) application.listener.join();
  }

  check::History& history() override { return history_; }

  std::vector<check::Violation> judge() override {
    try {
      for (const Instant give_up = std::chrono::steady_clock::now() + 10s;
           !(history_.leftovers = leftovers()).empty() &&
           std::chrono::steady_clock::now() < give_up;) {
        std::this_thread::sleep_for(100ms);
      }
      read_final_state();
    } catch (const Error& error) {
      return {{Promise::liveness, fmt::format("the final state cannot be read: {}", error.what())}};
    }
    std::ranges::copy(check::judge(history_), std::back_inserter(violations_));
    return violations_;
  }

 private:
  struct Application {
    std::optional<local::Process> process;
    std::jthread listener;
  };

  void start(Application& application) {
    std::vector<std::string> command{local::sibling_program("assent-chaos"), "sql-application",
                                     "--seed", std::to_string(random_() % 1'000'000'000)};
    command.append_range(flags_);
    for (const Bank& bank : banks_)
      command.push_back(bank.server.url(bank.name, "", bank.proxy.port()));
    local::Process& process = application.process.emplace(command, scratch_ / "log");
    application.listener = std::jthread{[this, &process] {
      std::map<int, check::Attempt*> last_runs;
      while (const auto line = process.read_line(1h)) hear(std::istringstream{*line}, last_runs);
    }};
  }

  void hear(std::istringstream line, std::map<int, check::Attempt*>& last_runs) {
    std::string event;
    int scope = 0;
    line >> event >> scope;
    check::Attempt*& last = last_runs[scope];
    const std::lock_guard lock{mutex_};
    std::int64_t number = 0;
    if (event == "began") {
      if (last != nullptr) last->told = Outcome::aborted;
      std::string tx;
      line >> tx;
      last = &history_.attempts.emplace_back(check::Attempt{
          .tx = TxId::parse(tx).value(), .scope = last != nullptr ? last->scope : ++scopes_});
      for (std::string place; line >> place;) last->appends.insert(fmt::format("{}/{}", place, tx));
    } else if (event == "committed" && line >> number) {
      last->told = Outcome::committed;
      on_commit_(number * 1us);
    } else if (event == "aborted" && last != nullptr) {
      last->told = Outcome::aborted;
    } else if (event == "audited" && line >> number && number != 0) {
      violations_.push_back(
          {Promise::isolation, fmt::format("an audit saw the books out by {}", number)});
    } else if (event == "refused") {
      violations_.push_back({Promise::liveness, "a sound request was " + line.str()});
    }
  }

  std::vector<std::string> leftovers() const {
    std::vector<std::string> found;
    for (const TxSummary& summary : Admin{client_}.transactions())
      found.push_back(fmt::format("{} is unfinished", summary.tx));
    for (const Bank& bank : banks_) {
      for (const sql::BranchName& branch : bank.server.connect(bank.name)->prepared())
        found.push_back(fmt::format("{} is still prepared in {}", branch.tx, bank.name));
      if (!sql::caught([&] { return bank.query("SELECT * FROM accounts FOR UPDATE NOWAIT"); }))
        found.push_back(fmt::format("a row is still locked in {}", bank.name));
    }
    return found;
  }

  void read_final_state() {
    std::map<std::string, check::Number> numbers;
    for (check::Attempt& attempt : history_.attempts) {
      numbers.emplace(to_string(attempt.tx), numbers.size());
      attempt.looked_up = client_.outcome(attempt.tx);
    }
    const auto note = [&](const std::string& place, const std::string& tx) {
      history_.final_lists[place + '/' + tx] = {numbers.at(tx)};
    };
    for (const Row& row : client_.atomically(
             [&](Transaction& tx) { return Store{client_, "main"}.scan(tx, "", ""); })) {
      if (TxId::parse(row.key)) note("main", row.key);
    }

    std::int64_t total = 0;
    for (const Bank& bank : banks_) {
      auto unexplained = bank.query("SELECT sum(balance) FROM accounts").one<std::int64_t>();
      total += unexplained;
      for (const auto& [tx, amount] :
           bank.query("SELECT tx, amount FROM entries").as<std::string, std::int64_t>()) {
        note(bank.name, tx);
        unexplained -= amount;
      }
      if (unexplained != 0)
        violations_.push_back({Promise::agreement, fmt::format("{} is {} away from its entries",
                                                               bank.name, unexplained)});
    }
    if (total != 0)
      violations_.push_back({Promise::agreement, fmt::format("the books are out by {}", total)});
  }

  Client& client_;
  std::vector<std::string> flags_;
  Banks& banks_;
  std::mt19937_64 random_;
  OnCommit on_commit_;
  local::Scratch scratch_;

  std::mutex mutex_;
  int scopes_ = 0;
  check::History history_;
  std::vector<check::Violation> violations_;
  std::array<Application, application_count> applications_;
};

}  // namespace

std::unique_ptr<Workload> make_sql_workload(Client& client, std::vector<std::string> flags,
                                            Banks& banks, std::uint64_t seed, OnCommit on_commit) {
  return std::make_unique<SqlWorkload>(client, std::move(flags), banks, seed, std::move(on_commit));
}

}  // namespace assent::chaos
