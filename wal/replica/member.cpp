#include <assent/errors.h>
#include <assent/replica/member.h>

#include "follower.h"
#include "leader.h"
#include "standby.h"

namespace assent::replica {
namespace {

/// Any longer, and the process was paused.
constexpr std::chrono::seconds longest_build{30};

}  // namespace

Member::Member(io::Loop& loop, std::unique_ptr<wal::Disk> disk, std::unique_ptr<Etcd> etcd,
               Settings settings, Build build)
    : build_{std::move(build)}, resignation_{loop, [this] { resign(); }} {
  if (!rpc::check_name(settings.group))
    raise(fail(ErrorKind::invalid,
               "a group's name is 1 to {} letters, digits, '_', '-' and '.' (--etcd-group)",
               limits::name_bytes));
  wal::Log::inspect(*disk, settings.owner);
  station_.reset(new Station{loop, std::move(settings), std::move(etcd), {loop, std::move(disk)}});
  follow();

  // The server takes over the same port, even if that was the system's choice.
  station_->settings.listen = standby_->address();
  station_->address = to_string(
      value_or_raise(io::check_dialable(station_->settings.advertise.value_or(address()))));
}

Member::~Member() = default;

const io::Address& Member::address() const {
  return station_->settings.listen;
}

void Member::follow() {
  follower_ = std::make_unique<Follower>(*station_, [this](const Term& term) { lead(term); });
  standby_ = std::make_unique<Standby>(*station_, [this] { return follower_->role(); });
}

void Member::lead(const Term& term) {
  standby_.reset();
  follower_.reset();
  logging::info("this node leads the group \"{}\"", station_->settings.group);
  leader_ =
      std::make_unique<Leader>(*station_, term, [this](const std::string& why) { step_down(why); });

  const Instant began = station_->loop.now();
  try {
    server_ = build_(leader_->open_disk(), address());
  } catch (const Error& error) {
    station_->abstain(error.what());
    leader_->resign([] {});
    return step_down(error.what());
  }
  station_->time_to_build = std::chrono::ceil<std::chrono::milliseconds>(
      std::min<Duration>(station_->loop.now() - began, longest_build));
}

void Member::step_down(const std::string& why) {
  logging::warn("this node no longer leads: {}", why);
  server_.reset();
  leader_.reset();
  resignation_.cancel();
  if (drained_) return std::exchange(drained_, nullptr)();
  try {
    follow();
  } catch (const Error& error) {
    logging::stop_process(error.what());
  }
}

void Member::drain(Task done) {
  standby_.reset();
  follower_.reset();
  if (!server_) return done();
  drained_ = std::move(done);
  // After the turn in which the server's last replies are sent.
  server_->drain([this] { resignation_.after(std::chrono::milliseconds{1}); });
}

void Member::resign() {
  server_.reset();
  leader_->resign(std::exchange(drained_, nullptr));
}

rpc::Route Member::route() const {
  rpc::Route route = route_to_this_node();
  route.description = fmt::format("the group \"{}\"", station_->settings.group);
  route.purpose.reset();
  route.has_fixed_ways = false;
  route.ways.push_back(while_alive([this] { return station_->route_to_leader().ways.front(); }));
  return route;
}

rpc::Route Member::route_to_this_node() const {
  const auto whichever_answers = [this]() -> rpc::Dial {
    if (server_) return server_->route().ways.front();
    if (standby_) return standby_->route().ways.front();
    return [](auto done) { done(Failure{ErrorKind::unavailable, "it is shutting down"}); };
  };
  return rpc::to_any_node({"this node",
                           {while_alive(whichever_answers)},
                           [token = station_->settings.credential] { return token; },
                           station_->settings.trust});
}

rpc::Dial Member::while_alive(std::function<rpc::Dial()> choose) const {
  return [alive = std::weak_ptr{alive_},
          choose = std::move(choose)](Callback<std::unique_ptr<io::Stream>> done) {
    if (alive.expired()) return done(Failure{ErrorKind::invalid, "its Server has been destroyed"});
    choose()(std::move(done));
  };
}

}  // namespace assent::replica
