// One thing in full, for people.

#include <fmt/format.h>

#include "output.h"
#include "table.h"
#include "words.h"

namespace assent::cli {

std::string as_text(const Instance& instance) {
  std::string lines =
      table_of({{"instance", quote_word(instance.id)},
                {"status", name_of(instance.status) + (instance.reason.empty() ? "" : ": ") +
                               instance.reason},
                {"position", joined(instance.position, ", ")},
                {"attempts", std::to_string(instance.attempts)},
                {"state", json::serialize(console::to_full_json(instance).at("state"))}});
  for (const HistoryEntry& entry : instance.history)
    lines += fmt::format("\n{}  {}", text::time_of_day(entry.time), entry.text);
  return lines;
}

std::string as_text(const Wait& wait) {
  return fmt::format("{} at \"{}\", behind {}", wait.lock, wait.resource,
                     wait.blockers.empty() ? "another program" : joined(wait.blockers, ", "));
}

std::string as_text(const TxDetail& detail) {
  std::vector<Cells> rows{
      {"outcome", name_of(detail.outcome) + (detail.cause.empty() ? "" : ": ") + detail.cause}};
  if (!detail.credential.empty()) rows.push_back({"credential", detail.credential});
  if (const std::optional<TxSummary>& tx = detail.unfinished) {
    rows.push_back({"state", name_of(tx->phase)});
    rows.push_back({"age", text::duration(tx->age)});
    if (tx->trace) rows.push_back({"traceparent", *tx->trace});
    if (detail.parties.empty()) rows.push_back({"participants", joined(tx->participants, ", ")});
    for (const PartySummary& party : detail.parties) {
      rows.push_back({"participant", fmt::format("{}: {}{}", party.name, name_of(party.standing),
                                                 party.is_connected ? "" : ", and not connected")});
    }
    if (!tx->waiting_for.empty()) rows.push_back({"waiting for", joined(tx->waiting_for, ", ")});
    for (const Wait& wait : tx->waits) rows.push_back({"waiting for", as_text(wait)});
  }
  for (const Wait& wait : detail.holding_up)
    rows.push_back({"holding up", fmt::format("{}, which wants {} at \"{}\"", wait.tx, wait.lock,
                                              wait.resource)});
  return table_of(rows);
}

std::string as_text(const Status& status) {
  std::vector<Cells> rows{
      {"server", fmt::format("{}, version {}, {}", status.server, status.version,
                             status.is_ready ? "ready" : "NOT READY")},
      {"log", fmt::format("{}{}", to_string(status.log),
                          status.is_coordinator()
                              ? fmt::format(", epoch {}", std::to_underlying(status.epoch))
                              : "")},
      {"up for", text::duration(std::chrono::floor<std::chrono::seconds>(status.uptime))},
      {"connections", std::to_string(status.connections)}};
  std::string lists;
  if (const std::optional<GroupStatus>& group = status.group) {
    rows.push_back({"node", fmt::format("{}, {}", group->nodes.at(0).address,
                                        name_of(group->nodes.at(0).role))});
    if (!group->trouble.empty()) rows.push_back({"trouble", group->trouble});
    rows.push_back({"log in etcd", fmt::format("{} bytes", group->bytes_in_etcd)});
    lists += "\n\n" + as_text(group->nodes);
  }
  if (status.is_standby()) return table_of(rows) + lists;

  rows.insert(
      rows.end(),
      {{"committed", std::to_string(status.totals.committed)},
       {"aborted", fmt::format("{}, of which {} in deadlocks", status.totals.aborted,
                               status.totals.deadlocks)},
       {"unfinished",
        fmt::format(
            "{}{}", status.unfinished,
            status.unfinished == 0 ? "" : ", the oldest for " + text::duration(status.oldest))},
       {"in doubt", std::to_string(status.in_doubt)},
       {status.is_coordinator() ? "heuristic" : "forced", std::to_string(status.heuristic)},
       {"lock waits", std::to_string(status.waits.size())}});
  return table_of(rows) + lists + "\n\n" + as_text(status.participants);
}

}  // namespace assent::cli
