#include <sstream>

#include <boost/describe/enum_to_string.hpp>

#include <assent/check/history.h>

#include "dialogs.h"
#include "isolation.h"
#include "leases.h"
#include "sagas.h"

namespace assent::check {
namespace {

const char* name_of(Outcome outcome) {
  return boost::describe::enum_to_string(outcome, "");
}

/// For each attempt, the final lists that have it.
std::vector<std::multiset<std::string>> find_effects(const History& history) {
  std::vector<std::multiset<std::string>> effects(history.attempts.size());
  for (const auto& [key, list] : history.final_lists) {
    for (const Number number : list) effects.at(number).insert(key);
  }
  return effects;
}

void check_agreement(const Attempt& attempt, const std::multiset<std::string>& effects,
                     std::vector<Violation>& found) {
  if (effects.empty()) return;
  for (const std::string& key : attempt.appends) {
    if (effects.count(key) > 1)
      found.push_back({Promise::once, fmt::format("{} is twice in {}", attempt.tx, key)});
    if (effects.contains(key)) continue;
    found.push_back({Promise::agreement, fmt::format("{} took effect in {} and not in {}",
                                                     attempt.tx, *effects.begin(), key)});
  }
}

void check_stability(const Attempt& attempt, bool took_effect, std::vector<Violation>& found) {
  // One that wrote nothing has no effect to contradict either answer.
  if (attempt.appends.empty()) return;
  const Outcome truth = took_effect ? Outcome::committed : Outcome::aborted;
  const bool was_told = attempt.told == Outcome::committed || attempt.told == Outcome::aborted;
  if ((was_told && attempt.told != truth) || attempt.looked_up != truth) {
    found.push_back(
        {Promise::stability,
         fmt::format(
             "the data shows {} as {}, its caller heard {}, and the coordinator now says {}",
             attempt.tx, name_of(truth), name_of(attempt.told), name_of(attempt.looked_up))});
  }
}

}  // namespace

List parse_list(std::string_view value) {
  List list;
  std::istringstream numbers{std::string{value}};
  for (Number number = 0; numbers >> number;) list.push_back(number);
  return list;
}

std::string appended(const std::optional<std::string>& value, Number number) {
  return fmt::format("{}{} ", value.value_or(""), number);
}

void Attempt::note_read(const std::string& key, std::string_view value, Number own_number) {
  List list = parse_list(value);
  if (!list.empty() && list.back() == own_number) {
    list.pop_back();
  } else if (appends.contains(key)) {
    missed_own_write = true;
  }
  reads.emplace(key, std::move(list));
}

std::vector<Violation> judge(const History& history) {
  std::vector<Violation> found;
  found.reserve(history.leftovers.size());
  for (const std::string& leftover : history.leftovers)
    found.push_back({Promise::liveness, leftover});

  const auto effects = find_effects(history);
  std::vector<bool> committed;
  std::map<int, TxId> applied_run;
  for (const Attempt& attempt : history.attempts) {
    const auto& own_effects = effects[committed.size()];
    const bool took_effect = !own_effects.empty();
    committed.push_back(took_effect || attempt.told == Outcome::committed);
    check_agreement(attempt, own_effects, found);
    check_stability(attempt, took_effect, found);
    if (took_effect && !applied_run.emplace(attempt.scope, attempt.tx).second) {
      found.push_back(
          {Promise::once, fmt::format("scope {} took effect as both {} and {}", attempt.scope,
                                      applied_run[attempt.scope], attempt.tx)});
    }
  }
  check_isolation(history, committed, found);
  check_leases(history, found);
  check_dialogs(history, found);
  check_sagas(history, found);
  return found;
}

std::vector<std::string> describe(const std::vector<Violation>& violations) {
  constexpr int most_of_each = 3;
  std::map<Promise, int> seen;
  std::vector<std::string> lines;
  for (const auto& [promise, evidence] : violations) {
    if (++seen[promise] > most_of_each) continue;
    lines.push_back(
        fmt::format("breaks {}: {}", boost::describe::enum_to_string(promise, ""), evidence));
  }
  return lines;
}

}  // namespace assent::check
