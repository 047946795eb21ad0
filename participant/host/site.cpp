#include <algorithm>

#include <assent/host/site.h>

namespace assent::host {

Site::Site(io::Loop& loop, rpc::Server& server, std::vector<Host*> hosts)
    : loop_{loop}, hosts_{std::move(hosts)} {
  server.on<rpc::Abandon>([this](SessionId, const rpc::Abandon& call) {
    const auto host = std::ranges::find(hosts_, call.resource, &Host::name);
    if (host != hosts_.end())
      (*host)->abandon(call.tx, {ErrorKind::aborted, "a party to it gave up"});
  });
  server.on_close([this](SessionId session) {
    for (Host* host : hosts_) host->abandon_orphans(session);
  });
}

void Site::attach(rpc::Route coordinator, const std::string& address,
                  const std::function<void(const Result<>&)>& on_attempt) {
  coordinator_ = std::make_unique<rpc::Link>(loop_, std::move(coordinator));
  for (Host* host : hosts_)
    uplinks_.push_back(std::make_unique<Uplink>(loop_, *coordinator_, *host, address, on_attempt));
}

void Site::stop_admitting() {
  for (Host* host : hosts_) host->stop_admitting();
}

bool Site::is_drained() const {
  for (std::size_t index = 0; index < uplinks_.size(); ++index) {
    if (uplinks_[index]->is_attached() && hosts_[index]->open_branches() > 0) return false;
  }
  return true;
}

bool Site::is_attached() const {
  return !uplinks_.empty() && std::ranges::all_of(uplinks_, &Uplink::is_attached);
}

std::vector<TxSummary> Site::lock_holders(Duration time) const {
  const auto has_lingered = [before = loop_.now() - time](const Branch& branch) {
    return branch.opened <= before && branch.locks.holds_any();
  };
  std::vector<TxSummary> holders;
  for (Host* host : hosts_) {
    for (const TxId& tx : host->working(has_lingered))
      holders.push_back(host->summarize(tx).value());
  }
  return holders;
}

}  // namespace assent::host
