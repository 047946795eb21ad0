#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include <assent/sim/simulation.h>

#include "support/matchers.h"

namespace assent::rpc {

// NOLINTNEXTLINE(readability-identifier-naming)
inline void PrintTo(const Verdict& verdict, std::ostream* out) {
  assent::PrintTo(verdict.outcome, out);
  if (verdict.cause) assent::PrintTo(*verdict.cause, &(*out << ", "));
}

}  // namespace assent::rpc

namespace assent::sim {

inline const std::string coordinator = Simulation::coordinator;

/// A user's resource, with a disk that outlives its process.
struct Notebook {
  std::set<TxId> prepared;
  std::set<TxId> committed;
  /// In memory only.
  std::set<TxId> working;
  std::size_t syncs = 0;
  Vote vote = Vote::yes;
  int commits_to_refuse = 0;
  /// Each call that the resource has had, such as "prepare".
  std::vector<std::string> calls;

  /// For `Simulation::add_application`.
  void host(client::Agent& agent, const std::string& name);
};

/// One transaction of an application, driven a step at a time.
class Tx {
 public:
  Tx(Simulation& sim, const std::string& application, Duration timeout = 60s,
     std::optional<Isolation> isolation = std::nullopt);

  /// Has `service` join, and returns its part; or why it could not.
  Result<Tx> invite(const std::string& service);

  const TxId& id() const { return terms_.id; }
  client::Ending& ending() { return ending_; }

  template <class Request>
  Future<typename Request::Reply> start(const Request& request, client::Access access) {
    using Reply = typename Request::Reply;
    return sim_->start<Reply>(application_,
                              [attempt = attempt(), request, access](Callback<Reply> done) {
                                attempt->call(request, access, std::move(done));
                              });
  }

  Future<rpc::Value> start_add(const std::string& store, const std::string& key,
                               std::int64_t amount = 1);
  Future<rpc::Value> start_get(const std::string& store, const std::string& key);
  Future<std::exception_ptr> start_write(const std::string& resource, Notebook& notebook);
  Future<bool> start_lock(const std::string& resource, const std::string& key);
  Future<rpc::Verdict> start_commit();

  Result<rpc::Value> add(const std::string& store, const std::string& key,
                         std::int64_t amount = 1) {
    return sim_->await(start_add(store, key, amount));
  }
  Result<rpc::Value> get(const std::string& store, const std::string& key) {
    return sim_->await(start_get(store, key));
  }
  Result<std::exception_ptr> write(const std::string& resource, Notebook& notebook) {
    return sim_->await(start_write(resource, notebook));
  }
  rpc::Verdict commit() { return *sim_->await(start_commit()); }
  void abort();

  /// Adds 1 to "n" in each store.
  void add_to_each(const std::vector<std::string>& stores);

 private:
  Tx(Simulation& sim, std::string application, const client::Terms& terms);
  const std::shared_ptr<client::Attempt>& attempt() const { return attempt_; }

  Simulation* sim_;
  std::string application_;
  client::Terms terms_;
  client::Ending ending_;
  std::shared_ptr<client::Attempt> attempt_;
};

/// A simulation with an application named "app", and another that looks on.
class Scenario : public Simulation {
 public:
  explicit Scenario(const std::vector<std::string>& stores, Settings settings = {});

  /// The committed number under a key. Fails the test if the key is locked.
  std::int64_t value(const std::string& store, const std::string& key = "n");
  Outcome outcome(const TxId& id) { return ask("onlooker", rpc::AskOutcome{id})->outcome; }
  std::vector<TxSummary> unfinished() { return *ask("onlooker", rpc::ListTransactions{}); }

  void run_until_prepared(const std::string& store);
  void run_until_decided() { run_until_prepared(coordinator); }

  /// Lets things settle, and expects no transaction, branch or journal record to be left.
  void expect_nothing_left();

 private:
  std::vector<std::string> stores_;
};

// NOLINTNEXTLINE(readability-identifier-naming)
MATCHER_P2(IsAborted, kind, text, "") {
  return arg.outcome == Outcome::aborted && arg.cause->kind == kind &&
         arg.cause->message.contains(text);
}

// NOLINTNEXTLINE(readability-identifier-naming)
MATCHER(IsCommitted, "") {
  return arg.outcome == Outcome::committed;
}

}  // namespace assent::sim
