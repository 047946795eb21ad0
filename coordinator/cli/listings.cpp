// The lists that the tools print, as tables and as JSON.

#include <fmt/format.h>

#include "json.h"
#include "output.h"
#include "words.h"

namespace assent::cli {
namespace {

using Cells = std::vector<std::string>;

template <class Item, class ToCells>
std::string table_of(const std::vector<Item>& items, const char* if_none, Cells heading,
                     ToCells to_cells) {
  if (items.empty()) return if_none;
  std::vector<Cells> rows{std::move(heading)};
  std::ranges::transform(items, std::back_inserter(rows), to_cells);
  std::vector<std::size_t> widths(rows.front().size());
  for (const Cells& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size() + 2);
  }
  std::string text;
  for (const Cells& row : rows) {
    if (!text.empty()) text += '\n';
    for (std::size_t column = 0; column < row.size(); ++column)
      text += fmt::format("{:<{}}", row[column], widths[column]);
  }
  return text;
}

template <class Item, class ToObject>
std::string array_of(const std::vector<Item>& items, ToObject to_object) {
  json::array list;
  for (const Item& item : items) list.push_back(to_object(item));
  return json::serialize(list);
}

std::string names(const std::vector<std::string>& list) {
  return list.empty() ? "-" : fmt::to_string(fmt::join(list, ","));
}

}  // namespace

std::string as_text(const std::vector<TxSummary>& transactions) {
  return table_of(transactions, "no unfinished transactions",
                  {"ID", "STATE", "AGE", "PARTICIPANTS", "WAITING FOR"}, [](const TxSummary& tx) {
                    return Cells{to_string(tx.tx), name_of(tx.phase), text::duration(tx.age),
                                 names(tx.participants), names(tx.waiting_for)};
                  });
}

std::string as_json(const std::vector<TxSummary>& transactions) {
  return array_of(transactions, [](const TxSummary& tx) {
    return json::object{{"id", to_string(tx.tx)},
                        {"state", name_of(tx.phase)},
                        {"age_ms", tx.age.count()},
                        {"participants", json::value_from(tx.participants)},
                        {"waiting_for", json::value_from(tx.waiting_for)}};
  });
}

std::string as_text(const std::vector<LeaseClaim>& claims) {
  return table_of(claims, "no leases", {"KEY", "OWNER", "ROLE", "TOKEN", "TIME LEFT"},
                  [](const LeaseClaim& claim) {
                    const bool holds = claim.state == LockState::finished;
                    return Cells{
                        quote_word(claim.key), quote_word(claim.owner), holds ? "holder" : "waiter",
                        holds ? std::to_string(claim.token) : "-", text::duration(claim.time_left)};
                  });
}

std::string as_json(const std::vector<LeaseClaim>& claims) {
  return array_of(claims, [](const LeaseClaim& claim) {
    return json::object{{"key", from_bytes(claim.key)},
                        {"owner", from_bytes(claim.owner)},
                        {"state", name_of(claim.state)},
                        {"token", claim.token == 0 ? json::value{} : json::value(claim.token)},
                        {"time_left_ms", claim.time_left.count()}};
  });
}

std::string as_text(const std::vector<QueueSummary>& queues) {
  return table_of(queues, "no queues",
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

std::string as_json(const std::vector<QueueSummary>& queues) {
  return array_of(queues, [](const QueueSummary& queue) {
    return json::object{{"name", queue.name},       {"messages", queue.messages},
                        {"bytes", queue.bytes},     {"oldest_ms", queue.oldest.count()},
                        {"dialogs", queue.dialogs}, {"half_ended", queue.half_ended},
                        {"parked", queue.parked}};
  });
}

std::string as_text(const std::vector<ParkedGroup>& groups) {
  return table_of(
      groups, "no parked groups", {"GROUP", "MESSAGES", "REASON"}, [](const ParkedGroup& parked) {
        return Cells{quote_word(parked.group), std::to_string(parked.messages), parked.reason};
      });
}

std::string as_json(const std::vector<ParkedGroup>& groups) {
  return array_of(groups, [](const ParkedGroup& parked) {
    return json::object{{"group", from_bytes(parked.group)},
                        {"messages", parked.messages},
                        {"reason", parked.reason}};
  });
}

std::string as_text(const std::vector<ListedInstance>& instances) {
  return table_of(instances, "no instances", {"ORCHESTRATION", "ID", "STATUS", "AT", "REASON"},
                  [](const ListedInstance& each) {
                    const Instance& instance = each.instance;
                    return Cells{each.orchestration, quote_word(instance.id),
                                 name_of(instance.status),
                                 instance.position.empty() ? "-" : instance.position.back(),
                                 instance.reason.empty() ? "-" : instance.reason};
                  });
}

std::string as_json(const std::vector<ListedInstance>& instances) {
  return array_of(instances, [](const ListedInstance& each) {
    json::object object = summary_of(each.instance);
    object["orchestration"] = each.orchestration;
    return object;
  });
}

}  // namespace assent::cli
