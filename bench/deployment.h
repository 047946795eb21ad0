#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <assent/local/cluster.h>
#include <assent/server.h>

#include "banks.h"
#include "workload.h"

namespace assent::bench {

/// A coordinator and stores, as processes or inside this one.
class Deployment {
 public:
  Deployment(const WorkloadOptions& options, const std::vector<std::string>& stores,
             const Banks* banks = nullptr) {
    ServerOptions server{.stores = stores};
    std::vector<std::string> flags;
    for (std::size_t side = 0; banks != nullptr && side < Banks::sides; ++side) {
      server.databases.push_back(banks->source(side));
      std::ranges::copy(banks->flag(side), std::back_inserter(flags));
    }
    if (options.is_embedded) {
      server_.emplace(scratch_ / "data", server);
    } else {
      cluster_.emplace(stores, flags);
    }
  }

  Client client() const { return server_ ? server_->client() : cluster_.value().client(); }

  /// Null if embedded.
  local::Cluster* cluster() { return cluster_ ? &*cluster_ : nullptr; }

 private:
  local::Scratch scratch_;
  std::optional<Server> server_;
  std::optional<local::Cluster> cluster_;
};

}  // namespace assent::bench
