#include <libpq-fe.h>
#include <mutex>

#include "banks.h"
#include "legs.h"

namespace assent::bench {
namespace {

/// A blocking connection, on which requests and their replies are separate steps.
class Wire {
 public:
  explicit Wire(const std::string& url) : connection_{PQconnectdb(url.c_str()), PQfinish} {
    PQsendPrepare(get(), "begin", "BEGIN", 0, nullptr);
    receive();
    PQsendPrepare(get(), "add", "UPDATE accounts SET balance = balance + $1 WHERE id = $2", 0,
                  nullptr);
    receive();
  }

  /// In one round trip.
  void begin_and_add(const Leg& leg) {
    const std::array text{std::to_string(leg.amount), std::to_string(leg.row)};
    const std::array values{text[0].c_str(), text[1].c_str()};
    PQenterPipelineMode(get());
    PQsendQueryPrepared(get(), "begin", 0, nullptr, nullptr, nullptr, 0);
    PQsendQueryPrepared(get(), "add", 2, values.data(), nullptr, nullptr, 0);
    PQpipelineSync(get());
    receive();
    receive();
    PQclear(PQgetResult(get()));
    PQexitPipelineMode(get());
  }

  void send(const std::string& command) { PQsendQuery(get(), command.c_str()); }

  void receive() {
    const std::unique_ptr<PGresult, decltype(&PQclear)> answer{PQgetResult(get()), PQclear};
    if (PQresultStatus(answer.get()) != PGRES_COMMAND_OK)
      throw std::runtime_error{PQerrorMessage(get())};
    PQclear(PQgetResult(get()));
  }

 private:
  PGconn* get() const { return connection_.get(); }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

class Ceiling final : public Workload {
 public:
  Ceiling(const WorkloadOptions& options, int clients)
      : options_{.rows = options.rows}, banks_{Banks::Kind::postgres, options.rows} {
    for (int client = 0; client < clients; ++client)
      idle_.push_back({Wire{banks_.url(0)}, Wire{banks_.url(1)}});
  }

  void run(Random& random) override {
    std::unique_lock lock{mutex_};
    Wires wires = std::move(idle_.back());
    idle_.pop_back();
    const std::int64_t id = ++last_id_;
    lock.unlock();

    for (const Leg& leg : choose_legs(random, options_)) wires.at(leg.side).begin_and_add(leg);
    for (const char* command : {"PREPARE TRANSACTION", "COMMIT PREPARED"}) {
      for (Wire& wire : wires) wire.send(fmt::format("{} '{}'", command, id));
      for (Wire& wire : wires) wire.receive();
    }
    lock.lock();
    idle_.push_back(std::move(wires));
  }

  Awaitable<> async_run(Random& /*random*/) override {
    throw std::logic_error{"the ceiling runs on threads"};
  }

 private:
  using Wires = std::array<Wire, Banks::sides>;

  /// Always in one order, since nothing would break a deadlock.
  WorkloadOptions options_;
  Banks banks_;
  std::mutex mutex_;
  std::vector<Wires> idle_;
  std::int64_t last_id_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_ceiling(const WorkloadOptions& options, int clients) {
  return std::make_unique<Ceiling>(options, clients);
}

}  // namespace assent::bench
