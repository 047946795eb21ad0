#include <deque>
#include <mutex>
#include <random>
#include <sstream>
#include <thread>

#include <assent/admin.h>
#include <assent/local/cluster.h>
#include <assent/local/proxy.h>
#include <assent/store.h>

#include "scene.h"
#include "sql_application.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;
using check::Promise;

constexpr std::size_t application_count = 3;
constexpr const char* coordinator = local::Cluster::coordinator;

/// Applications, a coordinator and three database servers, each a process that may be killed.
class SqlScene final : public Scene {
 public:
  SqlScene(const RunOptions& options, OnCommit on_commit)
      : on_commit_{std::move(on_commit)}, random_{options.seed} {
    std::vector<std::string> flags;
    for (const Place& place : places)
      std::ranges::copy(banks_.emplace_back(place).server.flag(place.name),
                        std::back_inserter(flags));
    proxy_.emplace(cluster_.emplace(std::vector<std::string>{}, flags).port(coordinator).number());
    for (Application& application : applications_) start(application);
  }
  SqlScene(const SqlScene&) = delete;
  SqlScene& operator=(const SqlScene&) = delete;
  ~SqlScene() override {
    for (const Application& application : applications_) application.process->signal(SIGKILL);
  }

  Fault inflict() override {
    check_alive();
    // Now and then for long enough that the server steps in.
    const Duration span = random_() % 12 == 0 ? 3s : 1ms * static_cast<int>(10 + random_() % 150);
    Application& application = applications_.at(random_() % application_count);
    Bank& bank = banks_.at(random_() % banks_.size());
    std::this_thread::sleep_for(200ms);

    switch (random_() % 9) {
      case 0:
        cluster_->stop(coordinator);
        std::this_thread::sleep_for(span);
        cluster_->start(coordinator);
        return {"kill -9", coordinator};
      case 1:
        proxy_->cut();
        return {"cut", coordinator};
      case 2:
        bank.server.crash();
        bank.server.start();
        return {"crash", bank.name};
      case 3:
        bank.proxy.cut();
        return {"cut", bank.name};
      case 4:
        bank.proxy.half_close(random_() % 2 == 0 ? local::Proxy::Direction::to_server
                                                 : local::Proxy::Direction::to_client);
        return {"half-close", bank.name};
      case 5:
        application.process->signal(SIGSTOP);
        std::this_thread::sleep_for(span);
        application.process->signal(SIGCONT);
        return {"SIGSTOP", "application"};
      default:
        application.process->signal(SIGKILL);
        application.listener.join();
        start(application);
        return {"kill -9", "application"};
    }
  }

  void check_alive() override {
    if (cluster_->process(coordinator).has_exited())
      throw std::runtime_error{"the coordinator ended by itself: " +
                               cluster_->last_words(coordinator)};
    for (Application& application : applications_) {
      if (application.process->has_exited())
        throw std::runtime_error{"an application ended by itself: " +
                                 local::read_file(scratch_ / "log")};
    }
  }

  /// One is killed, so that the run ends with whatever that leaves.
  void stop_work() override {
    applications_.front().process->signal(SIGKILL);
    for (Application& application : applications_) application.process->close_input();
    for (Application& application : applications_) application.listener.join();
  }

  check::History& history() override { return history_; }

  std::vector<check::Violation> judge() override {
    try {
      Client client = cluster_->client();
      for (const Instant give_up = std::chrono::steady_clock::now() + 10s;
           !(history_.leftovers = leftovers(client)).empty() &&
           std::chrono::steady_clock::now() < give_up;) {
        std::this_thread::sleep_for(100ms);
      }
      read_final_state(client);
    } catch (const Error& error) {
      return {{Promise::liveness, fmt::format("the final state cannot be read: {}", error.what())}};
    }
    std::ranges::copy(check::judge(history_), std::back_inserter(violations_));
    return violations_;
  }

 private:
  struct Bank {
    explicit Bank(const Place& place) : name{place.name}, server{place.kind} {
      server.create(name);
      std::string rows = "(0, 0)";
      for (unsigned id = 1; id < sql_accounts; ++id) rows += fmt::format(", ({}, 0)", id);
      query(
          "CREATE TABLE accounts (id int PRIMARY KEY, balance bigint); CREATE TABLE entries (tx "
          "varchar(70), amount bigint);"
          "INSERT INTO accounts VALUES " +
          rows);
    }

    sql::Rows query(const std::string& text) const { return server.connect(name)->query(text); }

    std::string name;
    local::DatabaseServer server;
    /// For the applications.
    local::Proxy proxy{server.port()};
  };

  struct Application {
    std::optional<local::Process> process;
    std::jthread listener;
  };

  void start(Application& application) {
    std::vector<std::string> command{local::sibling_program("assent-chaos"),
                                     "sql-application",
                                     "--coordinator",
                                     proxy_->address(),
                                     "--token-file",
                                     cluster_->token_file(),
                                     "--seed",
                                     std::to_string(random_() % 1'000'000'000)};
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

  std::vector<std::string> leftovers(Client& client) const {
    std::vector<std::string> found;
    for (const TxSummary& summary : Admin{client}.transactions())
      found.push_back(fmt::format("{} is unfinished", summary.tx));
    for (const Bank& bank : banks_) {
      for (const sql::BranchName& branch : bank.server.connect(bank.name)->prepared())
        found.push_back(fmt::format("{} is still prepared in {}", branch.tx, bank.name));
      if (!sql::caught([&] { return bank.query("SELECT * FROM accounts FOR UPDATE NOWAIT"); }))
        found.push_back(fmt::format("a row is still locked in {}", bank.name));
    }
    return found;
  }

  void read_final_state(Client& client) {
    std::map<std::string, check::Number> numbers;
    for (check::Attempt& attempt : history_.attempts) {
      numbers.emplace(to_string(attempt.tx), numbers.size());
      attempt.looked_up = client.outcome(attempt.tx);
    }
    const auto note = [&](const std::string& place, const std::string& tx) {
      history_.final_lists[place + '/' + tx] = {numbers.at(tx)};
    };
    for (const Row& row :
         client.atomically([&](Transaction& tx) { return Store{client, "main"}.scan(tx, "", ""); }))
      note("main", row.key);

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

  OnCommit on_commit_;
  std::mt19937_64 random_;
  local::Scratch scratch_;
  std::deque<Bank> banks_;
  std::optional<local::Cluster> cluster_;
  std::optional<local::Proxy> proxy_;

  std::mutex mutex_;
  int scopes_ = 0;
  check::History history_;
  std::vector<check::Violation> violations_;
  std::array<Application, application_count> applications_;
};

}  // namespace

std::unique_ptr<Scene> make_sql_scene(const RunOptions& options, Scene::OnCommit on_commit) {
  return std::make_unique<SqlScene>(options, std::move(on_commit));
}

}  // namespace assent::chaos
