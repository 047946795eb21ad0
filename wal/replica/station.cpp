#include "station.h"

#include <assent/rpc/codec.h>

namespace assent::replica {

Row Station::report(NodeRole role) const {
  return {keys.report(address), rpc::encode(Report{role, copy.position().value_or(Position{})})};
}

void Station::hear(const std::vector<Etcd::Item>& reports) {
  roster.update(reports, keys.report(""), address, loop.now());
}

GroupStatus Station::status(NodeRole role) const {
  const Report own{role, copy.position().value_or(Position{})};
  const Position head = roster.head(own.position);
  GroupStatus group{roster.summarize(head, claim.address, loop.now()),
                    std::max<std::int64_t>(head.bytes - charter.trimmed.bytes, 0), trouble};
  group.nodes.insert(group.nodes.begin(), summary_of(address, own, head));
  return group;
}

rpc::Route Station::route_to(const io::Address& node) const {
  return rpc::route_over_network(
      loop, "the leader", {node}, [token = settings.credential] { return token; }, settings.trust);
}

rpc::Route Station::route_to_leader() const {
  rpc::Route route = route_to({});
  route.description = "the leader";
  route.ways = {[this](Callback<std::unique_ptr<io::Stream>> done) {
    const Result<io::Address> leader = io::parse_address(claim.address);
    if (!leader) return done(Failure{ErrorKind::unavailable, "there is none"});
    rpc::dial_to(loop, *leader, settings.trust)(std::move(done));
  }};
  return route;
}

void Station::abstain(std::string why) {
  constexpr std::chrono::seconds abstention{10};
  abstains_until = loop.now() + abstention;
  note_trouble(std::move(why));
}

void Station::note_trouble(std::string why) {
  if (why != trouble && !why.empty()) logging::warn("this node cannot lead: {}", why);
  trouble = std::move(why);
}

}  // namespace assent::replica
