#include <assent/client.h>
#include <assent/client/attempt.h>
#include <assent/io/real_loop.h>
#include <assent/rpc/credential.h>

namespace assent {
namespace {

/// It is made and destroyed on its loop's thread, and keeps that loop running.
std::shared_ptr<client::Agent> start_agent(const std::shared_ptr<io::Loop>& loop,
                                           rpc::Route route) {
  client::Agent* agent = nullptr;
  io::run_on(*loop, [&] { agent = new client::Agent{*loop, std::move(route)}; });
  return {agent, [loop](client::Agent* ending) { io::run_on(*loop, [ending] { delete ending; }); }};
}

io::Operation<Outcome> ask_outcome(client::Agent& agent, const TxId& id) {
  return [&agent, id](Callback<Outcome> done) {
    agent.ask(rpc::AskOutcome{id},
              [done = std::move(done)](const Result<rpc::Verdict>& verdict) mutable {
                done(verdict ? Result{verdict->outcome} : verdict.failure());
              });
  };
}

}  // namespace

rpc::Route client::route_to_coordinator(io::Loop& loop, std::string_view addresses,
                                        const ClientOptions& options) {
  return rpc::route_over_network(
      loop, "the coordinator", value_or_raise(io::parse_addresses(addresses)),
      std::bind_front(rpc::read_token, options.token_file), io::ClientTls{options.tls_ca});
}

Client::Client(std::string_view addresses, const ClientOptions& options) {
  const std::shared_ptr<io::Loop> loop = io::start_loop("assent-client");
  agent_ = start_agent(loop, client::route_to_coordinator(*loop, addresses, options));
}

Client Client::of_node(std::string_view addresses, const ClientOptions& options) {
  const std::shared_ptr<io::Loop> loop = io::start_loop("assent-client");
  return {loop, rpc::to_any_node(client::route_to_coordinator(*loop, addresses, options))};
}

Client Client::of_store(const std::string& name, std::string_view address,
                        const ClientOptions& options) {
  const std::shared_ptr<io::Loop> loop = io::start_loop("assent-client");
  return {loop, rpc::route_to_store(*loop, name, value_or_raise(io::parse_address(address)),
                                    std::bind_front(rpc::read_token, options.token_file),
                                    io::ClientTls{options.tls_ca})};
}

Client::Client(const std::shared_ptr<io::Loop>& loop, rpc::Route route)
    : agent_{start_agent(loop, std::move(route))} {}

Client& Client::operator=(Client&& other) noexcept {
  Client replaced{std::move(other)};
  agent_.swap(replaced.agent_);
  return *this;
}

void Client::close() {
  if (agent_.use_count() == 0) return;  // Moved from, or borrowed.
  std::vector<std::unique_ptr<io::Worker>> joined_on_return;
  io::run_on(agent_->loop(), [&] { joined_on_return = agent_->shut_down(); });
}

Outcome Client::outcome(const TxId& id) {
  return value_or_raise(io::wait_for(agent().loop(), ask_outcome(agent(), id)));
}

Awaitable<Outcome> Client::async_outcome(TxId id) {
  return client::await_value(agent().loop(), ask_outcome(agent(), id));
}

client::LocalResource& Client::host_resource(const std::string& name,
                                             std::shared_ptr<Resource> resource,
                                             const HostOptions& options) {
  value_or_raise(rpc::check_name(name));
  if (!resource || options.threads < 1) {
    raise(fail(ErrorKind::invalid, "\"{}\" needs a resource and at least one thread", name));
  }
  auto introduction = host::Introduction::of(*resource);
  using client::LocalResource;
  return *value_or_raise(
      io::wait_for<LocalResource*>(agent().loop(), [&](Callback<LocalResource*> done) {
        agent().host(std::make_unique<LocalResource>(agent().loop(), name, resource,
                                                     std::move(introduction), options),
                     std::move(done));
      }));
}

io::Operation<std::exception_ptr> client::use(TransactionBase& tx, LocalResource& resource,
                                              Task work) {
  return [attempt = tx.attempt(), &resource,
          work = std::move(work)](Callback<std::exception_ptr> done) mutable {
    attempt->use(resource, std::move(work), std::move(done));
  };
}

io::Operation<bool> client::lock(TransactionBase& tx, LocalResource& resource, const Lock& lock,
                                 IfHeld if_held) {
  return [attempt = tx.attempt(), &resource, lock, if_held](Callback<bool> done) {
    attempt->lock(resource, lock, if_held, std::move(done));
  };
}

std::vector<TxSummary> client::unfinished_at(LocalResource& resource) {
  std::vector<TxSummary> all;
  io::run_on(resource.host.loop(), [&] {
    for (const TxId& tx : resource.host.unfinished())
      all.push_back(resource.host.summarize(tx).value());
  });
  return all;
}

void client::force(LocalResource& resource, const Forced& order) {
  value_or_raise(io::wait_for<Nothing>(
      resource.host.loop(), [&](Callback<> done) { resource.host.force(order, std::move(done)); }));
}

}  // namespace assent
