#include <algorithm>

#include <assent/errors.h>
#include <assent/rpc/bounds.h>
#include <assent/store/service.h>
#include <assent/text.h>

namespace assent::store {
namespace {

template <class Request>
Result<> check(const Request& request) {
  if (std::is_same_v<Request, rpc::TakeLock> || request.work.resource != rpc::named_locks)
    return rpc::check_bounds(request);
  return fail(ErrorKind::invalid, "\"{}\" holds named locks, and no rows", rpc::named_locks);
}

template <class Request>
bool will_wait(const Request& request) {
  bool skips = false;
  if constexpr (std::is_same_v<Request, rpc::Scan>) skips = request.skip_locked;
  if constexpr (std::is_same_v<Request, rpc::TakeLock>) skips = request.only_if_free;
  return !skips && !host::PhaseTwoGap::is_impatient(request.work);
}

/// A lock that conflicts with whatever might be in the request's way.
template <class Request>
Lock reach_of(const Request& request) {
  if constexpr (std::is_same_v<Request, rpc::Scan>) {
    return {request.start, LockMode::update, request.stop};
  } else if constexpr (std::is_same_v<Request, rpc::TakeLock>) {
    return request.lock;
  } else {
    return {request.key, LockMode::exclusive};
  }
}

}  // namespace

Service::Service(io::Loop& loop, wal::Log& log, rpc::Server& server,
                 const std::vector<std::string>& names, const Table::Settings& settings)
    : loop_{loop} {
  for (const std::string& name : names) {
    value_or_raise(rpc::check_name(name));
    auto& engine = stores_[name].engine;
    if (!engine) engine = std::make_unique<Engine>(loop, log, name, settings);
  }

  serve<rpc::Get>(server);
  serve<rpc::Put>(server);
  serve<rpc::Remove>(server);
  serve<rpc::Add>(server);
  serve<rpc::Scan>(server);
  serve<rpc::TakeLock>(server);
  server.on<rpc::Abandon>([this](SessionId, const rpc::Abandon& call) {
    if (Engine* const engine = find(call.resource)) {
      engine->host().abandon(call.tx, {ErrorKind::aborted, "a party to it gave up"});
    }
  });
  server.on_close([this](SessionId session) {
    for (auto& [name, store] : stores_) {
      host::Host& host = store.engine->host();
      for (const TxId& tx :
           host.working([&](const host::Branch& branch) { return branch.tether == session; })) {
        host.abandon(tx,
                     fail(ErrorKind::unavailable, "its owner's connection to \"{}\" closed", name));
      }
    }
  });
}

template <class Request>
void Service::serve(rpc::Server& server) {
  server.on<Request>(
      [this](SessionId from, Request request, Callback<typename Request::Reply> done) {
        run(from, std::move(request), std::move(done));
      });
}

void Service::lock(SessionId from, rpc::TakeLock call, Callback<rpc::Grant> done) {
  run(from, std::move(call), std::move(done));
}

template <class Request>
void Service::run(SessionId from, Request request, Callback<typename Request::Reply> done) {
  Engine* const engine = find(request.work.resource);
  if (engine == nullptr) {
    return done(fail(ErrorKind::invalid, "this server has no store named {}; call locate",
                     text::quoted(request.work.resource)));
  }
  const Result<> valid = check(request);
  const auto branch = valid ? engine->host().admit(request.work, from) : valid.failure();
  if (!branch) {
    engine->host().abandon(request.work.tx, branch.failure());
    return done(branch.failure());
  }
  if (will_wait(request)) return engine->run(**branch, std::move(request), std::move(done));

  const Lock wanted = reach_of(request);
  engine->gap().wait_out(**branch, wanted,
                         [engine, request = std::move(request),
                          done = std::move(done)](Result<host::Branch*> same) mutable {
                           if (!same) return done(same.failure());
                           engine->run(**same, std::move(request), std::move(done));
                         });
}

void Service::attach(rpc::Route coordinator, const std::string& address,
                     const std::function<void(const Result<>&)>& on_attempt) {
  coordinator_ = std::make_unique<rpc::Link>(loop_, std::move(coordinator));
  for (auto& [name, store] : stores_) {
    store.uplink = std::make_unique<host::Uplink>(loop_, *coordinator_, store.engine->host(),
                                                  address, on_attempt);
  }
}

void Service::stop_admitting() {
  for (auto& [name, store] : stores_) store.engine->host().stop_admitting();
}

bool Service::is_drained() const {
  return std::ranges::all_of(stores_, [](const auto& entry) {
    const Entry& store = entry.second;
    return !store.uplink || !store.uplink->is_attached() ||
           store.engine->host().open_branches() == 0;
  });
}

std::vector<host::Host*> Service::hosts() const {
  std::vector<host::Host*> all;
  all.reserve(stores_.size());
  for (const auto& [name, store] : stores_) all.push_back(&store.engine->host());
  return all;
}

Engine* Service::find(const std::string& name) {
  const auto found = stores_.find(name);
  return found == stores_.end() ? nullptr : found->second.engine.get();
}

}  // namespace assent::store
