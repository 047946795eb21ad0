#include "sql_application.h"

#include <algorithm>
#include <atomic>
#include <iostream>
#include <random>
#include <thread>
#include <unistd.h>

#include <assent/sql/database.h>
#include <assent/store.h>

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr unsigned threads_each = 3;

/// In one write, so that a line is whole or absent.
template <class... Args>
void tell(fmt::format_string<Args...> format, Args&&... args) {
  const std::string line = fmt::format(format, std::forward<Args>(args)...) + '\n';
  std::ignore = write(STDOUT_FILENO, line.data(), line.size());
}

class Application {
 public:
  explicit Application(const ApplicationOptions& options)
      : client_{options.coordinator, options.client} {
    for (const Place& place : places)
      databases_.emplace_back(client_,
                              local::DatabaseServer::source(place.kind, place.name,
                                                            options.urls.at(databases_.size())));
  }

  void run_scope(std::minstd_rand& random) {
    const int scope = ++scopes_;
    const Instant began = Clock::now();
    ScopeOptions options{.timeout = 10s, .retries = 100, .retry_delay = 20ms};
    try {
      if (random() % 40 == 0) {
        options.isolation = Isolation::repeatable_read;
        tell("audited {} {}", scope,
             client_.atomically([&](Transaction& tx) { return audit(tx); }, options));
        return;
      }
      if (random() % 8 == 0) options.isolation = Isolation::serializable;
      client_.atomically([&, seed = random() ^ 0x5bd1e995U](
                             Transaction& tx) { transfer(tx, scope, std::minstd_rand{seed}); },
                         options);
      tell("committed {} {}", scope, (Clock::now() - began) / 1us);
    } catch (const OutcomeUnknown&) {
      tell("unknown {}", scope);
    } catch (const Error& error) {
      const ErrorKind kind = error.kind();
      if (kind == ErrorKind::invalid || kind == ErrorKind::denied || kind == ErrorKind::heuristic)
        tell("refused {} {}", scope, error.what());
      tell("aborted {}", scope);
    }
  }

 private:
  std::int64_t audit(Transaction& tx) const {
    std::int64_t total = 0;
    for (const sql::Database& database : databases_) {
      database.declare(tx, sql::Intent::read);
      total += database.execute(tx, "SELECT sum(balance) FROM accounts").one<std::int64_t>();
    }
    return total;
  }

  /// Within one database it has a lone writer, unless it also writes to the store.
  void transfer(Transaction& tx, int scope, std::minstd_rand random) const {
    std::array sides{random() % places.size(), random() % places.size()};
    std::ranges::sort(sides);
    const bool uses_store = random() % 4 == 0;
    const bool queues = random() % 2 == 0;
    tell("began {} {} {} {}{}", scope, tx.id(), places.at(sides[0]).name, places.at(sides[1]).name,
         uses_store ? " main" : "");

    if (uses_store) store_.put(tx, to_string(tx.id()), "");
    auto amount = static_cast<std::int64_t>(1 + random() % 100);
    for (const std::size_t side : sides) {
      const bool is_postgres = places.at(side).kind == local::DatabaseServer::Kind::postgres;
      const auto run = [&](const char* postgres, const char* mariadb, const auto&... parameters) {
        const char* const text = is_postgres ? postgres : mariadb;
        if (queues) return databases_[side].queue(tx, text, parameters...);
        databases_[side].execute(tx, text, parameters...);
      };
      amount = -amount;
      run("UPDATE accounts SET balance = balance + $1 WHERE id = $2",
          "UPDATE accounts SET balance = balance + ? WHERE id = ?", amount,
          random() % sql_accounts);
      run("INSERT INTO entries VALUES ($1, $2)", "INSERT INTO entries VALUES (?, ?)",
          to_string(tx.id()), amount);
    }
  }

  Client client_;
  Store store_{client_, "main"};
  std::vector<sql::Database> databases_;
  std::atomic<int> scopes_ = 0;
};

}  // namespace

void run_sql_application(const ApplicationOptions& options) {
  Application application{options};
  std::array<std::jthread, threads_each> threads;
  for (std::uint64_t seed = options.seed * threads_each; std::jthread & thread : threads) {
    thread = std::jthread{
        [&application, random = std::minstd_rand{++seed}](const std::stop_token& stop) mutable {
          for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms))
            application.run_scope(random);
        }};
  }
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  for (std::jthread& thread : threads) thread.request_stop();
}

}  // namespace assent::chaos
