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
                 const std::vector<std::string>& names, const Table::Settings& settings) {
  for (const std::string& name : names) {
    value_or_raise(rpc::check_name(name));
    auto& engine = stores_[name];
    if (!engine) engine = std::make_unique<Engine>(loop, log, name, settings);
  }

  serve<rpc::Get>(server);
  serve<rpc::Put>(server);
  serve<rpc::Remove>(server);
  serve<rpc::Add>(server);
  serve<rpc::Scan>(server);
  serve<rpc::TakeLock>(server);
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
  const auto branch = engine->host().admit(request.work, from, check(request));
  if (!branch) return done(branch.failure());
  if (will_wait(request)) return engine->run(**branch, std::move(request), std::move(done));

  const Lock wanted = reach_of(request);
  engine->gap().wait_out(**branch, wanted,
                         [engine, request = std::move(request),
                          done = std::move(done)](Result<host::Branch*> same) mutable {
                           if (!same) return done(same.failure());
                           engine->run(**same, std::move(request), std::move(done));
                         });
}

std::vector<host::Host*> Service::hosts() const {
  std::vector<host::Host*> all;
  all.reserve(stores_.size());
  for (const auto& [name, engine] : stores_) all.push_back(&engine->host());
  return all;
}

Engine* Service::find(const std::string& name) {
  const auto found = stores_.find(name);
  return found == stores_.end() ? nullptr : found->second.get();
}

}  // namespace assent::store
