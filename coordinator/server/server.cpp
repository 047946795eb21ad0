#include <algorithm>

#include <assent/replica/member.h>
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
    if (std::ranges::contains(settings.stores, database.name))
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

replica::Settings group_settings_for(const ServerOptions& options,
                                     const server::Node::Settings& node) {
  if (!node.listen) raise({ErrorKind::invalid, "a node of a group must listen (--listen)"});
  replica::Settings settings{.group = options.etcd.group,
                             .owner = server::Node::owner,
                             .listen = *node.listen,
                             .credential = node.credential,
                             .tls = node.tls,
                             .trust = io::ClientTls{options.tls.ca}};
  if (!options.advertise.empty())
    settings.advertise = value_or_raise(io::parse_address(options.advertise));
  return settings;
}

}  // namespace

struct Server::State {
  void start_alone(const std::filesystem::path& data, const ServerOptions& options,
                   const server::Node::Settings& settings) {
    const io::ClientTls trust{options.tls.ca};
    running.start(data, [&](io::Loop& loop, std::unique_ptr<wal::Disk> disk) {
      auto node = std::make_unique<server::Node>(loop, std::move(disk), settings);
      route = node->route();
      route.tls = trust;
      route_to_node = route;
      if (const auto listening = node->address()) address = to_string(*listening);
      return node;
    });
  }

  void start_in_group(const std::filesystem::path& data, const ServerOptions& options,
                      const server::Node::Settings& settings) {
    const replica::Settings group = group_settings_for(options, settings);
    running.start(data, [&](io::Loop& loop, std::unique_ptr<wal::Disk> disk) {
      auto member = std::make_unique<replica::Member>(loop, std::move(disk),
                                                      replica::open_gateway(loop, options.etcd),
                                                      group, server::Node::builder(loop, settings));
      route = member->route();
      route_to_node = member->route_to_this_node();
      address = to_string(member->address());
      return member;
    });
  }

  wal::Running running{"assent-server"};
  rpc::Route route;
  rpc::Route route_to_node;
  std::string address;
};

Server::Server(const std::filesystem::path& data, const ServerOptions& options)
    : state_{std::make_unique<State>()} {
  const server::Node::Settings settings = settings_for(options);
  if (options.etcd.urls.empty()) {
    state_->start_alone(data, options, settings);
  } else {
    state_->start_in_group(data, options, settings);
  }
}

Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

Client Server::client() const {
  return {state_->running.loop(), state_->route};
}

Client Server::client_of_node() const {
  return {state_->running.loop(), state_->route_to_node};
}

const std::string& Server::address() const {
  return state_->address;
}

}  // namespace assent
