#include <algorithm>

#include <assent/host/site.h>

namespace assent::host {

Site::Site(io::Loop& loop, rpc::Server& server, std::vector<Host*> hosts)
    : loop_{loop}, hosts_{std::move(hosts)}, choice_{loop, [this] { choose_liaisons(); }} {
  server.on<rpc::Abandon>([this](SessionId, const rpc::Abandon& call) {
    const auto host = std::ranges::find(hosts_, call.resource, &Host::name);
    if (host != hosts_.end())
      (*host)->abandon(call.tx, {ErrorKind::aborted, "a party to it gave up"});
  });
  server.on_close([this](SessionId session) {
    for (Host* host : hosts_) host->abandon_orphans(session);
  });
}

void Site::attach(std::vector<rpc::Route> routes, std::string address,
                  Liaison::OnAttached on_attached) {
  address_ = std::move(address);
  on_attached_ = std::move(on_attached);
  for (rpc::Route& route : routes)
    liaisons_.emplace_back(loop_, rpc::to_any_node(std::move(route)), liaisons_,
                           [this] { choice_.soon(); });
}

/// Puts one on duty for each log, which is in touch with its latest run.
void Site::choose_liaisons() {
  for (const Liaison& liaison : liaisons_) {
    if (const rpc::Welcome* const welcome = liaison.link().welcome())
      epochs_[welcome->log] = std::max(epochs_[welcome->log], welcome->epoch);
  }
  const auto is_current = [this](const Liaison& liaison) {
    const rpc::Welcome* const welcome = liaison.link().welcome();
    return welcome != nullptr && welcome->epoch != Epoch{} &&
           welcome->epoch == epochs_[welcome->log];
  };
  for (Liaison& liaison : liaisons_) {
    if (!is_current(liaison) || liaison.has_been_told_of_others()) liaison.stand_down();
  }
  for (Liaison& liaison : liaisons_) {
    const auto serves_its_log = [&](const Liaison& other) { return other.serves(liaison.log()); };
    if (is_current(liaison) && std::ranges::none_of(liaisons_, serves_its_log))
      liaison.take_duty(hosts_, address_, on_attached_);
  }
}

void Site::stop_admitting() {
  for (Host* host : hosts_) host->stop_admitting();
}

bool Site::is_drained() const {
  return !is_attached() ||
         std::ranges::all_of(hosts_, [](const Host* host) { return host->open_branches() == 0; });
}

bool Site::is_attached() const {
  return std::ranges::any_of(liaisons_, &Liaison::is_attached);
}

bool Site::is_attached_to(LogId log) const {
  return std::ranges::any_of(liaisons_, [&](const Liaison& liaison) {
    return liaison.is_attached() && liaison.serves(log);
  });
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
