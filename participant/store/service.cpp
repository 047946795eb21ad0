#include <algorithm>

#include <assent/errors.h>
#include <assent/rpc/bounds.h>
#include <assent/store/service.h>
#include <assent/text.h>

namespace assent::store {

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
        Engine* const engine = find(request.work.resource);
        if (engine == nullptr) {
          return done(fail(ErrorKind::invalid, "this server has no store named {}; call locate",
                           text::quoted(request.work.resource)));
        }
        const Result<> valid = rpc::check_bounds(request);
        const auto branch = valid ? engine->host().admit(request.work, from) : valid.failure();
        if (branch) return engine->run(**branch, std::move(request), std::move(done));
        engine->host().abandon(request.work.tx, branch.failure());
        done(branch.failure());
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

std::size_t Service::open_branches() const {
  std::size_t count = 0;
  for (const auto& [name, store] : stores_) count += store.engine->host().open_branches();
  return count;
}

Engine* Service::find(const std::string& name) {
  const auto found = stores_.find(name);
  return found == stores_.end() ? nullptr : found->second.engine.get();
}

}  // namespace assent::store
