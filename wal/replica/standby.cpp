#include "standby.h"

#include <assent/rpc/operator_messages.h>
#include <assent/text.h>
#include <assent/wal/log.h>

namespace assent::replica {
namespace {

constexpr std::chrono::seconds review_interval{2};

}  // namespace

Standby::Standby(Station& station, std::function<NodeRole()> role)
    : station_{station},
      role_{std::move(role)},
      server_{std::make_shared<rpc::Server>(station.loop, station.settings.credential)},
      backups_{station.loop, *server_,
               [this](Callback<std::unique_ptr<wal::Cursor>> done) {
                 if (station_.copy.is_whole() && identity() != LogId{})
                   return done(station_.copy.disk().snapshot());
                 done(Failure{ErrorKind::unavailable, "this node has no whole copy of the data"});
               }},
      leader_{station.loop, station.route_to_leader()},
      review_{station.loop, [this] { review(); }},
      listener_{server_->listen(station.settings.listen, station.settings.tls)} {
  server_->stand_by([this] { return not_the_leader(); });
  server_->on_hello(
      [this](SessionId, Callback<rpc::Welcome> done) { done(rpc::Welcome{identity()}); });
  server_->on_stranger([this](const rpc::Hello& hello, Callback<Credential> done) {
    identify(hello.credential, std::move(done));
  });
  server_->on<rpc::Identify>(
      [this](SessionId, const rpc::Identify& call, Callback<Credential> done) {
        identify(call.shown, std::move(done));
      });
  server_->on<rpc::AskStatus>(
      [this](SessionId, rpc::AskStatus, Callback<Status> done) { done(status()); });
  review_.after(review_interval);
}

LogId Standby::identity() const {
  return wal::Log::inspect(station_.copy.disk(), station_.settings.owner).value_or(LogId{});
}

Failure Standby::not_the_leader() const {
  const Claim& claim = station_.claim;
  if (!station_.trouble.empty())
    return fail(ErrorKind::unavailable, "the node at {} does not lead its group: {}",
                station_.address, station_.trouble);
  if (claim.address.empty() || claim.address == station_.address)
    return Failure{ErrorKind::unavailable, "its group is electing a leader"};
  return fail(ErrorKind::unavailable,
              "its group's last leader is at {}; list every node (--coordinator)",
              text::printable(claim.address));
}

Status Standby::status() const {
  Status status{.server = station_.settings.owner,
                .version = std::string{version()},
                .log = identity(),
                .uptime = std::chrono::floor<std::chrono::milliseconds>(station_.loop.now() -
                                                                        station_.started),
                .connections = static_cast<std::int64_t>(server_->connections()),
                .group = station_.status(role_())};
  if (leader_.denial() && status.group->trouble.empty())
    status.group->trouble = leader_.denial()->message;
  status.is_ready = status.group->trouble.empty();
  return status;
}

void Standby::identify(const std::string& shown, Callback<Credential> done) {
  if (server_->secret().is_proved_by(shown)) return done(rpc::servers_own_credential());
  leader_.connect([this, shown, done = std::move(done)](const Result<>& connected) mutable {
    if (connected) return leader_.call(rpc::Identify{shown}, std::move(done));
    done(Failure{ErrorKind::unavailable,
                 "with no leader in reach, a node knows only its own token (--token-file)"});
  });
}

/// It also finds out whether the leader would take this node's token, as its clients' must be.
void Standby::review() {
  review_.after(review_interval);
  server_->review();
  leader_.connect([this, knew = leader_.denial().has_value()](const Result<>&) {
    if (leader_.denial() && !knew)
      logging::warn("all nodes need the same token and authority: {}", leader_.denial()->message);
  });
}

}  // namespace assent::replica
