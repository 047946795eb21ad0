// The lists that the tools print, as tables.

#include "output.h"
#include "table.h"
#include "words.h"

namespace assent::cli {
namespace {

template <class Item, class ToCells>
std::string list_of(const std::vector<Item>& items, const char* if_none, Cells heading,
                    ToCells to_cells) {
  if (items.empty()) return if_none;
  std::vector<Cells> rows{std::move(heading)};
  std::ranges::transform(items, std::back_inserter(rows), to_cells);
  return table_of(std::move(rows));
}

}  // namespace

std::string as_text(const std::vector<TxSummary>& transactions) {
  return list_of(transactions, "no unfinished transactions",
                 {"ID", "STATE", "AGE", "PARTICIPANTS", "TRACE", "WAITING FOR"},
                 [](const TxSummary& tx) {
                   const std::optional<Trace> trace = trace_in(tx.trace);
                   std::vector<std::string> awaited = tx.waiting_for;
                   for (const Wait& wait : tx.waits) awaited.push_back(as_text(wait));
                   return Cells{to_string(tx.tx),
                                name_of(tx.phase),
                                tx.age == Duration::zero() ? "-" : text::duration(tx.age),
                                joined(tx.participants),
                                trace ? trace->trace_id() : "-",
                                joined(awaited)};
                 });
}

std::string as_text(const std::vector<ParticipantSummary>& participants) {
  return list_of(participants, "no participants",
                 {"PARTICIPANT", "KIND", "CONNECTED", "AWAITED BY", "ADDRESS"},
                 [](const ParticipantSummary& each) {
                   return Cells{each.name, name_of(each.kind), each.is_connected ? "yes" : "NO",
                                std::to_string(each.awaited_by),
                                each.address.empty() ? "-" : each.address};
                 });
}

std::string as_text(const std::vector<NodeSummary>& nodes) {
  return list_of(nodes, "no nodes", {"NODE", "ROLE", "ENTRIES BEHIND", "BYTES BEHIND"},
                 [](const NodeSummary& node) {
                   return Cells{node.address, name_of(node.role), std::to_string(node.lag_entries),
                                std::to_string(node.lag_bytes)};
                 });
}

std::string as_text(const std::vector<Credential>& credentials) {
  return list_of(credentials, "no credentials", {"NAME", "ROLE", "RESOURCES"},
                 [](const Credential& each) {
                   return Cells{each.name, name_of(each.role), joined(each.resources)};
                 });
}

std::string as_text(const std::vector<LeaseClaim>& claims) {
  return list_of(claims, "no leases", {"KEY", "OWNER", "ROLE", "TOKEN", "TIME LEFT"},
                 [](const LeaseClaim& claim) {
                   const bool holds = claim.state == LeaseState::finished;
                   return Cells{
                       quote_word(claim.key), quote_word(claim.owner), holds ? "holder" : "waiter",
                       holds ? std::to_string(claim.token) : "-", text::duration(claim.time_left)};
                 });
}

std::string as_text(const std::vector<QueueSummary>& queues) {
  return list_of(queues, "no queues",
                 {"QUEUE", "MESSAGES", "BYTES", "OLDEST", "DIALOGS", "HALF-ENDED", "PARKED"},
                 [](const QueueSummary& queue) {
                   using std::to_string;
                   return Cells{
                       queue.name,
                       to_string(queue.messages),
                       to_string(queue.bytes),
                       queue.messages == 0 ? "-" : fmt::format("{}s", queue.oldest.count() / 1000),
                       to_string(queue.dialogs),
                       to_string(queue.half_ended),
                       to_string(queue.parked)};
                 });
}

std::string as_text(const std::vector<ParkedGroup>& groups) {
  return list_of(
      groups, "no parked groups", {"GROUP", "MESSAGES", "REASON"}, [](const ParkedGroup& parked) {
        return Cells{quote_word(parked.group), std::to_string(parked.messages), parked.reason};
      });
}

std::string as_text(const std::vector<ListedInstance>& instances) {
  return list_of(instances, "no instances", {"ORCHESTRATION", "ID", "STATUS", "AT", "REASON"},
                 [](const ListedInstance& each) {
                   const Instance& instance = each.instance;
                   return Cells{each.orchestration, quote_word(instance.id),
                                name_of(instance.status),
                                instance.position.empty() ? "-" : instance.position.back(),
                                instance.reason.empty() ? "-" : instance.reason};
                 });
}

std::string as_text(const std::vector<UnclaimedEvents>& events) {
  return list_of(events, "no events are waiting", {"TYPE", "KEY", "EVENTS"},
                 [](const UnclaimedEvents& each) {
                   return Cells{each.type, quote_word(each.key), std::to_string(each.count)};
                 });
}

}  // namespace assent::cli
