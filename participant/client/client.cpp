#include <assent/client/attempt.h>
#include <assent/io/real_loop.h>
#include <assent/rpc/credential.h>

#include "state.h"

namespace assent {
namespace {

io::Operation<Outcome> ask_outcome(client::Agent& agent, const TxId& id) {
  return [&agent, id](Callback<Outcome> done) {
    agent.ask(rpc::AskOutcome{id},
              [done = std::move(done)](const Result<rpc::Verdict>& verdict) mutable {
                done(verdict ? Result{verdict->outcome} : verdict.failure());
              });
  };
}

}  // namespace

Client::State::State(std::shared_ptr<io::Loop> loop, rpc::Route route) : loop{std::move(loop)} {
  io::run_on(*this->loop,
             [&] { agent = std::make_unique<client::Agent>(*this->loop, std::move(route)); });
}

Client::State::~State() {
  std::vector<std::unique_ptr<io::Worker>> workers;
  io::run_on(*loop, [&] { workers = agent->shut_down(); });
  workers.clear();
  io::run_on(*loop, [&] { agent.reset(); });
}

Client::Client(std::string_view addresses, const ClientOptions& options) {
  std::vector<io::Address> parsed = value_or_raise(io::parse_addresses(addresses));
  const std::shared_ptr<io::Loop> loop = io::start_loop("assent-client");
  state_ = std::make_unique<State>(
      loop,
      rpc::route_over_network(*loop, "the coordinator", std::move(parsed),
                              [file = options.token_file] { return rpc::read_credential(file); }));
}

Client::Client(std::shared_ptr<io::Loop> loop, rpc::Route route)
    : state_{std::make_unique<State>(std::move(loop), std::move(route))} {}

Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

client::Agent& Client::agent() const {
  return *state_->agent;
}

Outcome Client::outcome(const TxId& id) {
  return value_or_raise(io::wait_for(*state_->loop, ask_outcome(agent(), id)));
}

Awaitable<Outcome> Client::async_outcome(TxId id) {
  return client::await_value(*state_->loop, ask_outcome(agent(), id));
}

std::vector<TxSummary> Client::transactions() {
  using Page = std::vector<TxSummary>;
  Page all;
  while (true) {
    const rpc::ListTransactions call{all.empty() ? std::nullopt : std::optional{all.back().tx}};
    Page page = value_or_raise(io::wait_for<Page>(
        *state_->loop, [&](Callback<Page> done) { agent().ask(call, std::move(done)); }));
    if (page.empty()) return all;
    all.insert(all.end(), std::move_iterator{page.begin()}, std::move_iterator{page.end()});
  }
}

client::LocalResource& Client::host_resource(const std::string& name,
                                             std::shared_ptr<Resource> resource,
                                             const HostOptions& options) {
  value_or_raise(rpc::check_name(name));
  if (!resource || options.threads < 1) {
    raise(fail(ErrorKind::invalid, "\"{}\" needs a resource and at least one thread", name));
  }
  std::vector<TxId> in_doubt = resource->recover();
  using client::LocalResource;
  return *value_or_raise(
      io::wait_for<LocalResource*>(*state_->loop, [&](Callback<LocalResource*> done) {
        agent().host(std::make_unique<LocalResource>(*state_->loop, name, resource,
                                                     std::move(in_doubt), options),
                     std::move(done));
      }));
}

io::Operation<std::exception_ptr> client::use(TransactionBase& tx, LocalResource& resource,
                                              Task work) {
  return [attempt = tx.attempt(), &resource,
          work = std::move(work)](Callback<std::exception_ptr> done) mutable {
    if (attempt->agent().find_local(resource.host.name()) != &resource) {
      attempt->abort(
          fail(ErrorKind::invalid, "\"{}\" is hosted by another Client", resource.host.name()));
    }
    attempt->use(resource, std::move(work), std::move(done));
  };
}

}  // namespace assent
