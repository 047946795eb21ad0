#include <absl/strings/escaping.h>

#include <assent/console/json.h>
#include <assent/errors.h>
#include <assent/orchestration/state.h>
#include <assent/text.h>

namespace assent::console {
namespace {

json::object times_of(const Histogram& times) {
  return {{"bounds_us", json::value_from(times.bounds_us)},
          {"counts", json::value_from(times.counts)},
          {"sum_us", times.sum.count()}};
}

/// Whoever started it may have given anything.
json::value state_of(const Instance& instance) {
  try {
    if (text::is_utf8(instance.state)) return orchestration::parse_state(instance.state);
  } catch (const Error&) {
    return from_bytes(instance.state);
  }
  return from_bytes(instance.state);
}

json::array from_each(const std::vector<std::string>& texts) {
  json::array list;
  for (const std::string& each : texts) list.push_back(from_bytes(each));
  return list;
}

}  // namespace

TxId parse_id(const std::string& word) {
  const std::optional<TxId> tx = TxId::parse(text::trimmed(word));
  if (!tx) raise(fail(ErrorKind::invalid, "{} is not a transaction id", text::quoted(word)));
  return *tx;
}

json::value from_bytes(const std::string& bytes) {
  if (text::is_utf8(bytes)) return json::string{bytes};
  return json::object{{"base64", absl::Base64Escape(bytes)}};
}

json::object to_json(const Status& status) {
  return {{"server", status.server},
          {"version", status.version},
          {"log", to_string(status.log)},
          {"epoch", static_cast<std::int32_t>(status.epoch)},
          {"uptime_ms", status.uptime.count()},
          {"ready", status.is_ready},
          {"connections", status.connections},
          {"committed", status.totals.committed},
          {"aborted", status.totals.aborted},
          {"deadlocks", status.totals.deadlocks},
          {"unfinished", status.unfinished},
          {"in_doubt", status.in_doubt},
          {"heuristic", status.heuristic},
          {"oldest_ms", status.oldest.count()},
          {"commit_time", times_of(status.commit_time)},
          {"sync_time", times_of(status.sync_time)},
          {"participants", to_json(status.participants)},
          {"waits", to_json(status.waits)},
          {"recent_deadlocks", to_json(status.recent_deadlocks)},
          {"group", status.group ? json::value(to_json(*status.group)) : json::value{}}};
}

json::object to_json(const GroupStatus& group) {
  return {{"nodes", to_json(group.nodes)},
          {"bytes_in_etcd", group.bytes_in_etcd},
          {"trouble", from_bytes(group.trouble)}};
}

json::object to_json(const NodeSummary& node) {
  return {{"address", from_bytes(node.address)},
          {"role", name_of(node.role)},
          {"lag_entries", node.lag_entries},
          {"lag_bytes", node.lag_bytes}};
}

json::object to_json(const ParticipantSummary& participant) {
  return {{"name", participant.name},
          {"kind", name_of(participant.kind)},
          {"connected", participant.is_connected},
          {"address", from_bytes(participant.address)},
          {"awaited_by", participant.awaited_by}};
}

json::object to_json(const Deadlock& deadlock) {
  return {{"victim", to_string(deadlock.victim)},
          {"age_ms", deadlock.age.count()},
          {"cycle", from_bytes(deadlock.cycle)}};
}

json::object to_json(const Wait& wait) {
  json::array blockers;
  for (const TxId& blocker : wait.blockers) blockers.emplace_back(to_string(blocker));
  return {{"id", to_string(wait.tx)},
          {"resource", wait.resource},
          {"lock", from_bytes(wait.lock)},
          {"blockers", std::move(blockers)}};
}

json::object to_json(const TxSummary& tx) {
  return {{"id", to_string(tx.tx)},
          {"state", name_of(tx.phase)},
          {"age_ms", tx.age.count()},
          {"participants", from_each(tx.participants)},
          {"waiting_for", from_each(tx.waiting_for)},
          {"waits", to_json(tx.waits)},
          {"traceparent", tx.trace ? from_bytes(*tx.trace) : json::value{}}};
}

json::object to_json(const PartySummary& party) {
  return {{"name", party.name},
          {"standing", name_of(party.standing)},
          {"connected", party.is_connected}};
}

json::object to_json(const TxDetail& detail) {
  json::object object = detail.unfinished ? to_json(*detail.unfinished) : json::object{};
  object["outcome"] = name_of(detail.outcome);
  object["cause"] = from_bytes(detail.cause);
  object["credential"] = detail.credential;
  object["parties"] = to_json(detail.parties);
  object["holding_up"] = to_json(detail.holding_up);
  return object;
}

json::object to_json(const Credential& credential) {
  return {{"name", credential.name},
          {"role", name_of(credential.role)},
          {"resources", from_each(credential.resources)}};
}

json::object to_json(const LeaseClaim& claim) {
  return {{"key", from_bytes(claim.key)},
          {"owner", from_bytes(claim.owner)},
          {"state", name_of(claim.state)},
          {"token", claim.token == 0 ? json::value{} : json::value(claim.token)},
          {"time_left_ms", claim.time_left.count()}};
}

json::object to_json(const QueueSummary& queue) {
  return {{"name", queue.name},       {"messages", queue.messages},
          {"bytes", queue.bytes},     {"oldest_ms", queue.oldest.count()},
          {"dialogs", queue.dialogs}, {"half_ended", queue.half_ended},
          {"parked", queue.parked}};
}

json::object to_json(const ParkedGroup& parked) {
  return {{"group", from_bytes(parked.group)},
          {"messages", parked.messages},
          {"reason", from_bytes(parked.reason)}};
}

json::object to_json(const OutlineEntry& shape) {
  return {{"name", from_bytes(shape.name)},
          {"kind", from_bytes(shape.kind)},
          {"depth", shape.depth},
          {"part", from_bytes(shape.part)}};
}

json::object to_json(const UnclaimedEvents& events) {
  return {
      {"type", from_bytes(events.type)}, {"key", from_bytes(events.key)}, {"count", events.count}};
}

json::object to_json(const Instance& instance) {
  return {{"id", from_bytes(instance.id)},
          {"status", name_of(instance.status)},
          {"reason", from_bytes(instance.reason)},
          {"position", from_each(instance.position)},
          {"attempts", instance.attempts}};
}

json::object to_full_json(const Instance& instance) {
  json::object object = to_json(instance);
  object["state"] = state_of(instance);
  json::array& history = object["history"].emplace_array();
  for (const HistoryEntry& entry : instance.history)
    history.push_back(
        json::object{{"time_ms", entry.time.count()}, {"text", from_bytes(entry.text)}});
  return object;
}

}  // namespace assent::console
