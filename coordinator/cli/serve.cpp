#include <optional>
#include <sys/resource.h>

#include <assent/local/signals.h>
#include <assent/logging.h>
#include <assent/text.h>

#include "commands.h"
#include "health.h"

namespace assent::cli {
namespace {

/// The usual soft limit of 1,024 descriptors is fewer than a server's clients and files.
void allow_many_connections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void run_until_signalled(const local::StopSignals& signals, const std::string& what,
                         const std::string& address, const std::filesystem::path& data) {
  logging::info("{} is listening on {}, with its data in {}", what, address,
                text::quoted(data.string()));
  signals.wait();
  logging::info("draining");
}

}  // namespace

int serve(const ServeOptions& options) {
  const auto signals = local::StopSignals::for_a_server();
  allow_many_connections();
  const Server server{options.data, options.server};
  std::optional<HealthServer> health;
  if (!options.http.empty()) health.emplace(value_or_raise(io::parse_address(options.http)));
  run_until_signalled(signals, "the coordinator", server.address(), options.data);
  return EXIT_SUCCESS;
}

int store(StoreServerOptions options) {
  const auto signals = local::StopSignals::for_a_server();
  allow_many_connections();
  if (options.data.empty()) options.data = "assent-store-" + options.name;
  const StoreServer server{options};
  run_until_signalled(signals, fmt::format("the store \"{}\"", options.name), server.address(),
                      options.data);
  return EXIT_SUCCESS;
}

}  // namespace assent::cli
