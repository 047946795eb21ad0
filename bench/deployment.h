#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <assent/local/cluster.h>
#include <assent/local/etcd_cluster.h>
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
    if (options.is_embedded && (options.has_tls || options.is_scraped || options.is_replicated))
      throw std::runtime_error{
          "an embedded server has no ports, for --tls, --metrics or --replicated"};
    if (options.is_scraped) flags.insert(flags.end(), {"--http", http_.address()});
    const auto wire = options.has_tls ? local::Cluster::Wire::tls : local::Cluster::Wire::plain;
    if (options.is_embedded) {
      server_.emplace(scratch_ / "data", server);
    } else if (options.is_replicated) {
      cluster_.emplace(local::Cluster::Group{etcd_.emplace(3)}, stores, flags, wire);
    } else {
      cluster_.emplace(stores, flags, wire);
    }
    if (options.is_scraped) scrape();
  }

  Client client() const { return server_ ? server_->client() : cluster_.value().client(); }

  /// Throws if the figures were not measured as asked.
  void check_scraped() {
    if (scraper_ && scraper_->has_exited())
      throw std::runtime_error{"curl could not read /metrics"};
  }

  /// Null if embedded.
  local::Cluster* cluster() { return cluster_ ? &*cluster_ : nullptr; }

 private:
  void scrape() {
    const std::filesystem::path ca = cluster_->client_options().tls_ca;
    std::vector<std::string> curl{
        "curl",
        "--silent",
        "--noproxy",
        "*",
        "--show-error",
        "--fail-early",
        "--fail",
        "--retry",
        "5",
        "--retry-connrefused",
        "--rate",
        "1/s",
        "--output",
        "/dev/null",
        fmt::format("http{}://{}/metrics?[1-100000]", ca.empty() ? "" : "s", http_.address())};
    if (!ca.empty()) curl.insert(curl.end(), {"--cacert", ca});
    scraper_.emplace(curl);
  }

  local::Scratch scratch_;
  local::Port http_;
  std::optional<local::EtcdCluster> etcd_;
  std::optional<Server> server_;
  std::optional<local::Cluster> cluster_;
  std::optional<local::Process> scraper_;
};

}  // namespace assent::bench
