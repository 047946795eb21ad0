#include <assent/commit/survey.h>
#include <assent/server/node.h>

namespace assent::server {
namespace {

/// Work that has held locks for so long is listed, though no one is waiting for them.
constexpr std::chrono::seconds lingering{1};

std::vector<std::string> with_named_locks(std::vector<std::string> stores) {
  stores.emplace_back(rpc::named_locks);
  return stores;
}

}  // namespace

Node::Node(io::Loop& loop, std::unique_ptr<wal::Disk> disk, const Settings& settings)
    : wal::Node{loop, std::move(disk), owner},
      server_{std::make_shared<rpc::Server>(loop, settings.credential)},
      credentials_{log(), *server_},
      backups_{loop, *server_, log()},
      coordinator_{loop, log(), settings.coordinator},
      stores_{loop,
              log(),
              *server_,
              with_named_locks(settings.stores),
              {store::Table::Logging::coordinators_log, settings.coordinator.max_open}},
      leases_{loop, log(), *server_, settings.coordinator.max_open},
      conversations_{loop, log(), *server_, settings.coordinator.max_open},
      orchestrations_{loop, log(), *server_, conversations_},
      databases_{loop, coordinator_, *server_, settings.databases, settings.replaced},
      site_{loop, *server_, hosts()} {
  server_->on_hello([this](SessionId session, Callback<rpc::Welcome> done) {
    coordinator_.open_session(session, server_->credential_of(session).number, std::move(done));
  });
  server_->on_close([this](SessionId session) { coordinator_.close_session(session); });
  serve_clients();
  serve<rpc::Attach, rpc::Poll, rpc::SendReports, rpc::ReportWaits, rpc::Resolve, rpc::Forget>();
  serve_surveys();

  site_.attach({route()}, "", [](const rpc::Route&) {});
  if (settings.listen) listener_ = server_->listen(*settings.listen, settings.tls);
}

replica::Member::Build Node::builder(io::Loop& loop, Settings settings) {
  return [&loop, settings = std::move(settings)](std::unique_ptr<wal::Disk> disk,
                                                 const io::Address& listen) mutable {
    settings.listen = listen;
    return std::make_unique<Node>(loop, std::move(disk), settings);
  };
}

void Node::serve_clients() {
  serve<rpc::Locate, rpc::AbortRefused, rpc::AskOutcome>();
  serve_to_parties<rpc::Join>();
  serve_to_parties<rpc::Abort>();
  server_->on<rpc::Enlist>(
      [this](SessionId from, const rpc::Enlist& call, Callback<std::int64_t> done) {
        const std::int64_t permit =
            credentials_.permit(from, call.tx, coordinator_.host_of(call.resource));
        coordinator_.handle(from, call,
                            [permit, done = std::move(done)](const Result<>& enlisted) mutable {
                              done(enlisted ? Result{permit} : enlisted.failure());
                            });
      });
  server_->on<rpc::Commit>(std::bind_front(&Node::lock_and_handle<rpc::Commit>, this));
  server_->on<rpc::Leave>([this](SessionId from, rpc::Leave call, Callback<> done) {
    if (const Result<> joined = coordinator_.check_has_joined(call.tx, from); !joined)
      return done(joined);
    lock_and_handle(from, std::move(call), std::move(done));
  });
}

void Node::serve_surveys() {
  server_->on<rpc::AskStatus>([this](SessionId, rpc::AskStatus, Callback<Status> done) {
    Status status = basic_status(*server_);
    commit::Survey{coordinator_, site_.lock_holders(lingering)}.add_to(status);
    done(std::move(status));
  });
  server_->on<rpc::ListTransactions>(
      [this](SessionId, const rpc::ListTransactions& call, Callback<std::vector<TxSummary>> done) {
        done(commit::Survey{coordinator_, site_.lock_holders(lingering)}.list(call));
      });
  server_->on<rpc::ShowTransaction>(
      [this](SessionId, const rpc::ShowTransaction& call, Callback<TxDetail> done) {
        TxDetail detail = commit::Survey{coordinator_, site_.lock_holders({})}.show(call.tx);
        if (detail.outcome != Outcome::unknown) detail.credential = credentials_.owner_of(call.tx);
        done(std::move(detail));
      });
}

template <class Call>
void Node::serve_to_parties() {
  server_->on<Call>([this](SessionId from, const Call& call, Callback<typename Call::Reply> done) {
    const Result<> is_party = credentials_.check_party(from, call.tx, call.seal);
    if (!is_party) return done(is_party.failure());
    coordinator_.handle(from, call, std::move(done));
  });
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
