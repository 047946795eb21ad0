#include <algorithm>

#include <assent/keeper/service.h>

#include "keeper.h"

namespace assent::keeper {

Service::Service(io::Loop& loop, commit::Coordinator& coordinator, rpc::Server& server,
                 const std::vector<sql::Source>& databases,
                 const std::vector<std::string>& replaced) {
  for (const sql::Source& source : databases) {
    const auto if_changed = std::ranges::contains(replaced, source.name)
                                ? Keeper::IfChanged::accept
                                : Keeper::IfChanged::refuse;
    const auto neighbours = [this, name = source.name] {
      WaitWatcher::Connections all;
      for (const auto& [other, keeper] : keepers_) {
        if (keeper->identity() == keepers_.at(name)->identity())
          all.merge(keeper->waits().connections());
      }
      return all;
    };
    keepers_[source.name] =
        std::make_unique<Keeper>(loop, coordinator, source, if_changed, neighbours);
  }
  for (const std::string& name : replaced) {
    if (!keepers_.contains(name))
      raise(fail(ErrorKind::invalid, "{} is not one of the server's databases (--replace)",
                 text::quoted(name)));
  }

  server.on<rpc::CheckDatabase>(
      [this](SessionId, rpc::CheckDatabase call, Callback<rpc::Approval> done) {
        const auto keeper = keepers_.find(call.resource);
        if (keeper == keepers_.end()) return done(commit::no_such_database(call.resource));
        keeper->second->check(std::move(call), std::move(done));
      });
  server.on<rpc::ReportActivity>(
      [this](SessionId from, rpc::ReportActivity call, Callback<rpc::Rulings> done) {
        const auto keeper = keepers_.find(call.resource);
        if (keeper == keepers_.end()) return done(commit::no_such_database(call.resource));
        done(keeper->second->waits().on_report(from, std::move(call.branches)));
      });
}

Service::~Service() = default;

}  // namespace assent::keeper
