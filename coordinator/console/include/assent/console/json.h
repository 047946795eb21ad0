#pragma once

#include <string>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <boost/describe/enum_to_string.hpp>
#include <boost/json.hpp>

#include <assent/credentials.h>
#include <assent/dialogs.h>
#include <assent/instances.h>
#include <assent/rpc/lease_messages.h>
#include <assent/status.h>

/// What operators are shown, as JSON: the same for the console and for `--json`.
namespace assent::console {

namespace json = boost::json;

/// Such as "read-only".
template <class Enum>
std::string name_of(Enum value) {
  return absl::StrReplaceAll(absl::StripSuffix(boost::describe::enum_to_string(value, ""), "_"),
                             {{"_", "-"}});
}

/// The reverse, in any case.
template <class Enum>
std::optional<Enum> parse_enum(const std::string& word) {
  const std::string name = absl::StrReplaceAll(absl::AsciiStrToLower(word), {{"_", "-"}});
  std::optional<Enum> found;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto member) {
    if (name_of(member.value) == name) found = member.value;
  });
  return found;
}

/// Throws `Error`.
TxId parse_id(const std::string& word);

/// A JSON string cannot hold bytes that are not UTF-8, so those become {"base64": ...}.
json::value from_bytes(const std::string& bytes);

json::object to_json(const Status& status);
json::object to_json(const GroupStatus& group);
json::object to_json(const NodeSummary& node);
json::object to_json(const ParticipantSummary& participant);
json::object to_json(const Deadlock& deadlock);
json::object to_json(const Wait& wait);
json::object to_json(const TxSummary& tx);
json::object to_json(const PartySummary& party);
json::object to_json(const TxDetail& detail);
json::object to_json(const Credential& credential);
json::object to_json(const LeaseClaim& claim);
json::object to_json(const QueueSummary& queue);
json::object to_json(const ParkedGroup& parked);
json::object to_json(const OutlineEntry& shape);
json::object to_json(const UnclaimedEvents& events);

/// Without its state and history, and with them.
json::object to_json(const Instance& instance);
json::object to_full_json(const Instance& instance);

template <class Item>
json::array to_json(const std::vector<Item>& items) {
  json::array list;
  for (const Item& item : items) list.push_back(to_json(item));
  return list;
}

}  // namespace assent::console
