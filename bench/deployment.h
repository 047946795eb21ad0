#pragma once

#include <optional>
#include <string>
#include <vector>

#include <assent/local/cluster.h>
#include <assent/server.h>

#include "workload.h"

namespace assent::bench {

/// A coordinator and stores, as processes or inside this one.
class Deployment {
 public:
  Deployment(const WorkloadOptions& options, const std::vector<std::string>& stores) {
    if (options.is_embedded) {
      server_.emplace(scratch_ / "data", ServerOptions{.stores = stores});
    } else {
      cluster_.emplace(stores);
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
