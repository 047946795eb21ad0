#include <assent/server/node.h>

namespace assent::server {
namespace {

std::vector<std::string> with_named_locks(std::vector<std::string> stores) {
  stores.emplace_back(rpc::named_locks);
  return stores;
}

}  // namespace

Node::Node(io::Loop& loop, std::unique_ptr<wal::Disk> disk, const Settings& settings)
    : wal::Node{loop, std::move(disk), "a coordinator"},
      server_{std::make_shared<rpc::Server>(loop, settings.credential)},
      coordinator_{loop, log(), settings.coordinator},
      stores_{loop,
              log(),
              *server_,
              with_named_locks(settings.stores),
              {store::Table::Logging::coordinators_log, settings.coordinator.max_open}},
      leases_{loop, log(), *server_, settings.coordinator.max_open},
      conversations_{loop, log(), *server_, settings.coordinator.max_open},
      orchestrations_{loop, *server_, conversations_},
      databases_{loop, coordinator_, *server_, settings.databases, settings.replaced},
      site_{loop, *server_, hosts()} {
  server_->on_hello([this](SessionId session, Callback<rpc::Welcome> done) {
    coordinator_.open_session(session, std::move(done));
  });
  server_->on_close([this](SessionId session) { coordinator_.close_session(session); });
  serve<rpc::Locate, rpc::Abort, rpc::AskOutcome, rpc::Join, rpc::Enlist, rpc::ListTransactions,
        rpc::Forget, rpc::Attach, rpc::Poll, rpc::SendReports, rpc::ReportWaits>();
  const auto with_locks = [this](auto&&... args) {
    lock_and_handle(std::forward<decltype(args)>(args)...);
  };
  server_->on<rpc::Commit>(with_locks);
  server_->on<rpc::Leave>(with_locks);

  site_.attach(route(), "", [](const Result<>&) {});
  if (settings.listen) {
    listener_ =
        loop.listen(*settings.listen, [this](auto stream) { server_->accept(std::move(stream)); });
  }
}

template <class... Calls>
void Node::serve() {
  const auto handler = [this](auto&&... args) {
    coordinator_.handle(std::forward<decltype(args)>(args)...);
  };
  (server_->on<Calls>(handler), ...);
}

template <class Call>
void Node::lock_and_handle(SessionId from, Call call, Callback<typename Call::Reply> done) {
  if (call.locks.empty()) return coordinator_.handle(from, call, std::move(done));
  if (call.locks.size() > limits::participants)
    return done(fail(ErrorKind::invalid, "it has over {} last locks", limits::participants));

  rpc::TakeLock next{std::move(call.locks.back().work), std::move(call.locks.back().lock)};
  call.locks.pop_back();
  next.work.resource = rpc::named_locks;
  next.work.tx = call.tx;
  stores_.lock(from, std::move(next),
               [this, from, call = std::move(call),
                done = std::move(done)](const Result<rpc::Grant>& grant) mutable {
                 if (!grant) return done(grant.failure());
                 call.enlistments.push_back({std::string{rpc::named_locks}, grant->branch});
                 lock_and_handle(from, std::move(call), std::move(done));
               });
}

std::optional<io::Address> Node::address() const {
  if (!listener_) return std::nullopt;
  return listener_->address();
}

std::vector<host::Host*> Node::hosts() {
  std::vector<host::Host*> all = stores_.hosts();
  all.push_back(&leases_.host());
  all.push_back(&conversations_.host());
  return all;
}

void Node::stop_admitting() {
  coordinator_.stop_admitting();
  site_.stop_admitting();
}

}  // namespace assent::server
