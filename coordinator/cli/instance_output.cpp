// One instance in full, for people and for programs.

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <assent/orchestration/state.h>

#include "json.h"
#include "output.h"
#include "words.h"

namespace assent::cli {
namespace {

/// Whoever started it may have given anything.
json::value state_of(const Instance& instance) {
  try {
    if (text::is_utf8(instance.state)) return orchestration::parse_state(instance.state);
  } catch (const Error&) {
    return from_bytes(instance.state);
  }
  return from_bytes(instance.state);
}

std::string position_of(const Instance& instance) {
  return instance.position.empty() ? "-" : fmt::to_string(fmt::join(instance.position, ", "));
}

}  // namespace

std::string as_text(const Instance& instance) {
  std::string lines =
      fmt::format("instance  {}\nstatus    {}{}{}\nposition  {}\nattempts  {}\nstate     {}",
                  quote_word(instance.id), name_of(instance.status),
                  instance.reason.empty() ? "" : ": ", instance.reason, position_of(instance),
                  instance.attempts, json::serialize(state_of(instance)));
  for (const HistoryEntry& entry : instance.history) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(entry.time).count();
    lines += fmt::format("\n{:%FT%TZ}  {}", fmt::gmtime(seconds), entry.text);
  }
  return lines;
}

json::object summary_of(const Instance& instance) {
  return {{"id", from_bytes(instance.id)},
          {"status", name_of(instance.status)},
          {"reason", from_bytes(instance.reason)},
          {"position", json::value_from(instance.position)},
          {"attempts", instance.attempts}};
}

void add_instance(const Instance& instance, json::object& object) {
  for (const auto& field : summary_of(instance)) object[field.key()] = field.value();
  object["state"] = state_of(instance);
  json::array& history = object["history"].emplace_array();
  for (const HistoryEntry& entry : instance.history)
    history.push_back(
        json::object{{"time_ms", entry.time.count()}, {"text", from_bytes(entry.text)}});
}

}  // namespace assent::cli
