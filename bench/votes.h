#pragma once

#include <string>
#include <vector>

#include "no_op.h"
#include "workload.h"

namespace assent::bench {

/// Commits on resources that this process hosts.
class Votes final : public Workload {
 public:
  template <class R>
  Votes(Client& client, const std::string& prefix, int count, const R& make,
        const HostOptions& hosting = {})
      : client_{client} {
    for (int number = 0; number < count; ++number) {
      client.host(names_.emplace_back(prefix + std::to_string(number)), make(), hosting);
    }
  }

  void run(Random& /*random*/) override {
    client_.atomically([this](Transaction& tx) { enlist(tx); }, options);
  }

  Awaitable<> async_run(Random& /*random*/) override {
    return client_.async_atomically(
        [this](AsyncTransaction& tx) -> Awaitable<> { co_return enlist(tx); }, options);
  }

  void enlist_too(std::string name) { names_.push_back(std::move(name)); }

  ScopeOptions options;

 private:
  void enlist(TransactionBase& tx) const {
    for (const std::string& name : names_) tx.enlist(name);
  }

  Client& client_;
  std::vector<std::string> names_;
};

}  // namespace assent::bench
