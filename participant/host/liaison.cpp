#include <algorithm>

#include <assent/host/liaison.h>

namespace assent::host {
namespace {

constexpr std::chrono::seconds bulletin_lifetime{1};

}  // namespace

Liaison::Liaison(io::Loop& loop, rpc::Route route, const Peers& peers, Task on_change)
    : loop_{loop}, peers_{peers}, on_change_{std::move(on_change)}, link_{loop, std::move(route)} {
  link_.add(*this);
}

void Liaison::on_connected() {
  log_ = link_.welcome()->log;
  on_change_();
}

void Liaison::take_duty(const std::vector<Host*>& hosts, const std::string& address,
                        const OnAttached& on_attached) {
  const auto on_attempt = [this, on_attached](const Result<>& attached) {
    if (attached) on_attached(link_.route());
  };
  Neighbours* const neighbours = peers_.size() > 1 ? static_cast<Neighbours*>(this) : nullptr;
  for (Host* host : hosts)
    uplinks_.emplace_back(loop_, link_, *host, address, on_attempt, neighbours);
}

void Liaison::stand_down() {
  uplinks_.clear();
  strays_.clear();
}

bool Liaison::is_attached() const {
  return !uplinks_.empty() && std::ranges::all_of(uplinks_, &Uplink::is_attached);
}

bool Liaison::has_been_told_of_others() const {
  return std::ranges::any_of(strays_, [this](LogId log) { return is_anothers(log); });
}

bool Liaison::have(const TxId& tx) const {
  if (tx.log == log_) return false;
  if (is_anothers(tx.log)) return true;
  strays_.insert(tx.log);
  return false;
}

bool Liaison::is_anothers(LogId log) const {
  return std::ranges::any_of(peers_, [&](const Liaison& peer) {
    return peer.link_.welcome() != nullptr && peer.log_ == log;
  });
}

std::optional<std::vector<rpc::Bulletin>> Liaison::news() const {
  std::optional<std::vector<rpc::Bulletin>> all;
  for (const Liaison& peer : peers_) {
    if (&peer == this || !peer.is_attached()) continue;
    if (!all) all.emplace();
    if (loop_.now() - peer.bulletins_heard_ < bulletin_lifetime)
      all->insert(all->end(), peer.bulletins_.begin(), peer.bulletins_.end());
  }
  return all;
}

void Liaison::pass_on(std::vector<rpc::Bulletin> bulletins) {
  bulletins_ = std::move(bulletins);
  bulletins_heard_ = loop_.now();
}

}  // namespace assent::host
