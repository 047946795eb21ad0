#pragma once

#include <initializer_list>
#include <libpq-fe.h>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

/// Plain libpq, for the sides of a comparison that do not use Assent.
namespace assent::bench {

/// A blocking connection, on which requests and their replies are separate steps.
class Wire {
 public:
  using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

  struct Call {
    /// Its place among the statements.
    int statement = 0;
    std::initializer_list<const char*> parameters;
  };

  Wire(const std::string& url, const std::vector<const char*>& statements)
      : connection_{PQconnectdb(url.c_str()), PQfinish} {
    for (int number = 0; const char* statement : statements) {
      PQsendPrepare(get(), std::to_string(number++).c_str(), statement, 0, nullptr);
      receive();
    }
  }

  /// In one round trip. Returns the last answer.
  Answer pipeline(std::initializer_list<Call> calls) {
    PQenterPipelineMode(get());
    for (const Call& call : calls) {
      PQsendQueryPrepared(get(), std::to_string(call.statement).c_str(),
                          static_cast<int>(call.parameters.size()), call.parameters.begin(),
                          nullptr, nullptr, 0);
    }
    PQpipelineSync(get());
    Answer last{nullptr, PQclear};
    for (std::size_t count = 0; count < calls.size(); ++count) last = receive();
    PQclear(PQgetResult(get()));
    PQexitPipelineMode(get());
    return last;
  }

  void send(const std::string& command) { PQsendQuery(get(), command.c_str()); }

  Answer receive() {
    Answer answer{PQgetResult(get()), PQclear};
    if (PQresultStatus(answer.get()) == PGRES_FATAL_ERROR)
      throw std::runtime_error{PQerrorMessage(get())};
    PQclear(PQgetResult(get()));
    return answer;
  }

 private:
  PGconn* get() const { return connection_.get(); }

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

/// One for each thread that may run at once.
template <class T>
class Rack {
 public:
  void put(T item) {
    const std::lock_guard lock{mutex_};
    idle_.push_back(std::move(item));
  }

  T take() {
    const std::lock_guard lock{mutex_};
    T item = std::move(idle_.back());
    idle_.pop_back();
    return item;
  }

 private:
  std::mutex mutex_;
  std::vector<T> idle_;
};

}  // namespace assent::bench
