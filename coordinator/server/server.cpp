#include <algorithm>

#include <assent/rpc/credential.h>
#include <assent/server.h>
#include <assent/server/node.h>
#include <assent/wal/running.h>

namespace assent {
namespace {

server::Node::Settings settings_for(const ServerOptions& options) {
  if (options.vote_timeout <= Duration::zero() || options.vote_timeout > limits::timeout) {
    raise({ErrorKind::invalid, "the vote timeout must be from 1ms to 24h (--vote-timeout)"});
  }
  if (options.outcome_retention < std::chrono::minutes{1}) {
    raise({ErrorKind::invalid, "outcomes must be kept for at least 1m (--outcome-retention)"});
  }
  server::Node::Settings settings{
      .stores = options.stores,
      .coordinator = {options.vote_timeout, options.outcome_retention, options.max_open},
      .databases = options.databases,
      .replaced = options.replaced};
  settings.stores.emplace_back("main");
  for (const std::string& store : options.stores) value_or_raise(rpc::check_unreserved(store));
  for (const sql::Source& database : options.databases) {
    value_or_raise(rpc::check_unreserved(database.name));
    if (std::ranges::count(settings.stores, database.name) > 0)
      raise(fail(ErrorKind::invalid, "\"{}\" names a store; give the database another name",
                 database.name));
  }
  if (!options.listen.empty()) {
    settings.listen = value_or_raise(io::parse_address(options.listen));
    settings.tls = {*settings.listen, options.tls};
    settings.credential = rpc::read_or_create_token(options.token_file);
  }
  return settings;
}

}  // namespace

struct Server::State {
  wal::Running running{"assent-server"};
  rpc::Route route;
  std::string address;
};

Server::Server(const std::filesystem::path& data, const ServerOptions& options)
    : state_{std::make_unique<State>()} {
  const server::Node::Settings settings = settings_for(options);
  const io::ClientTls trust{options.tls.ca};
  state_->running.start(data, [&](io::Loop& loop, std::unique_ptr<wal::Disk> disk) {
    auto node = std::make_unique<server::Node>(loop, std::move(disk), settings);
    state_->route = node->route();
    state_->route.tls = trust;
    if (const auto address = node->address()) state_->address = to_string(*address);
    return node;
  });
}

Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

Client Server::client() const {
  return {state_->running.loop(), state_->route};
}

const std::string& Server::address() const {
  return state_->address;
}

}  // namespace assent
