#include "roster.h"

#include <algorithm>

#include <assent/rpc/codec.h>

namespace assent::replica {
namespace {

constexpr std::chrono::seconds time_to_be_absent{3};
constexpr std::chrono::hours time_to_depart{24};
constexpr int allowance_if_present = 4;

}  // namespace

bool Roster::Other::is_present(Instant now) const {
  return now - heard < time_to_be_absent;
}

void Roster::update(const std::vector<Etcd::Item>& reports, const std::string& prefix,
                    const std::string& own_address, Instant now) {
  std::map<std::string, Other> latest;
  for (const Etcd::Item& item : reports) {
    const std::string address = item.key.substr(prefix.size());
    const Result<Report> report = rpc::decode<Report>(item.value);
    if (address == own_address || !report) continue;
    const auto known = others_.find(address);
    const bool is_news = known == others_.end() || known->second.changed != item.changed;
    latest[address] = {*report, item.changed, is_news ? now : known->second.heard};
  }
  others_ = std::move(latest);
}

std::optional<Position> Roster::may_trim_to(const Position& trimmed, const Position& head,
                                            std::int64_t kept_bytes, Instant now) const {
  Position target = head;
  bool has_second_copy = false;
  for (const auto& [address, other] : others_) {
    const Position& has = other.report.position;
    const bool is_following =
        other.report.role != NodeRole::lacks_data && has.entry >= trimmed.entry;
    if (!is_following && !other.is_present(now)) continue;

    // One that is copying will go on from somewhere in what is left.
    const Position& needs = is_following ? has : trimmed;
    if (head.bytes - needs.bytes > kept_bytes * (other.is_present(now) ? allowance_if_present : 1))
      continue;
    has_second_copy = true;
    if (needs.entry < target.entry) target = needs;
  }
  if (!has_second_copy && head.bytes - trimmed.bytes <= kept_bytes) return std::nullopt;
  return target.entry > trimmed.entry ? std::optional{target} : std::nullopt;
}

std::optional<std::string> Roster::departed(Instant now) const {
  for (const auto& [address, other] : others_) {
    if (now - other.heard > time_to_depart) return address;
  }
  return std::nullopt;
}

Position Roster::head(const Position& own) const {
  Position furthest = own;
  for (const auto& [address, other] : others_) {
    if (other.report.position.entry > furthest.entry) furthest = other.report.position;
  }
  return furthest;
}

std::vector<NodeSummary> Roster::summarize(const Position& head, const std::string& leader,
                                           Instant now) const {
  std::vector<NodeSummary> all;
  for (const auto& [address, other] : others_) {
    NodeSummary& summary = all.emplace_back(summary_of(address, other.report, head));
    if (summary.role == NodeRole::leader && address != leader) summary.role = NodeRole::follower;
    if (!other.is_present(now)) summary.role = NodeRole::absent;
  }
  return all;
}

NodeSummary summary_of(const std::string& address, const Report& report, const Position& head) {
  return {address, report.role, head.entry - std::max<std::int64_t>(report.position.entry, 0),
          head.bytes - report.position.bytes};
}

}  // namespace assent::replica
