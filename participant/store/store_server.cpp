#include <assent/rpc/credential.h>
#include <assent/store/node.h>
#include <assent/store_server.h>
#include <assent/wal/running.h>

namespace assent {

struct StoreServer::State {
  wal::Running running{"assent-store"};
  rpc::Route route;
  std::string address;
};

StoreServer::StoreServer(const StoreServerOptions& options) : state_{std::make_unique<State>()} {
  value_or_raise(rpc::check_name(options.name));
  const auto coordinators = value_or_raise(io::parse_addresses(options.coordinator));
  store::Node::Settings settings{.name = options.name,
                                 .listen = value_or_raise(io::parse_address(options.listen)),
                                 .max_open = options.max_open,
                                 .replaces = options.replaces};
  if (!options.advertise.empty())
    settings.advertise = value_or_raise(io::parse_address(options.advertise));
  settings.tls = {settings.listen, options.tls};
  const io::ClientTls trust{options.tls.ca};
  settings.credential = rpc::read_or_create_token(options.token_file);

  state_->running.start(options.data, [&](io::Loop& loop, std::unique_ptr<wal::Disk> disk) {
    std::vector<rpc::Route> routes;
    routes.reserve(coordinators.size());
    for (const io::Address& address : coordinators)
      routes.push_back(rpc::route_over_network(
          loop, "the coordinator", {address},
          [credential = settings.credential] { return credential; }, trust));
    auto node = std::make_unique<store::Node>(loop, std::move(disk), settings, std::move(routes));
    state_->route = node->route();
    state_->address = to_string(node->address());
    return node;
  });
}

StoreServer::StoreServer(StoreServer&&) noexcept = default;
StoreServer& StoreServer::operator=(StoreServer&&) noexcept = default;
StoreServer::~StoreServer() = default;

const std::string& StoreServer::address() const {
  return state_->address;
}

Client StoreServer::client() const {
  return {state_->running.loop(), state_->route};
}

}  // namespace assent
