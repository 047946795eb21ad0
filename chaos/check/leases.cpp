#include "leases.h"

#include <algorithm>
#include <map>

namespace assent::check {
namespace {

/// What all of one grant's holders believed.
struct Span {
  std::string_view owner;
  Instant last_asked = Instant::min();
  Instant first_granted = Instant::max();
  Instant until = Instant::min();
};
using Spans = std::map<std::int64_t, Span>;

void check_key(const std::string& key, const Spans& spans, std::vector<Violation>& found) {
  std::pair last_asked{Instant::min(), std::int64_t{}};
  std::pair last_held = last_asked;
  for (const auto& [token, span] : spans) {
    if (last_asked.first > span.first_granted) {
      found.push_back({Promise::token_order,
                       fmt::format("{} was granted with token {} after it had been with {}", key,
                                   last_asked.second, token)});
    } else if (last_held.first > span.first_granted) {
      found.push_back(
          {Promise::exclusion, fmt::format("{} was granted with token {} while {} was still held",
                                           key, token, last_held.second)});
    }
    last_asked = std::max(last_asked, {span.last_asked, token});
    last_held = std::max(last_held, {span.until, token});
  }
}

}  // namespace

void check_leases(const History& history, std::vector<Violation>& found) {
  std::map<std::string, Spans> by_key;
  for (const Holding& holding : history.holdings) {
    Span& span = by_key[holding.key].try_emplace(holding.token, Span{holding.owner}).first->second;
    if (span.owner != holding.owner)
      found.push_back({Promise::token_order,
                       fmt::format("{} was granted with token {} to both {} and {}", holding.key,
                                   holding.token, span.owner, holding.owner)});
    span = {span.owner, std::max(span.last_asked, holding.asked),
            std::min(span.first_granted, holding.granted), std::max(span.until, holding.until)};
  }
  for (const auto& [key, spans] : by_key) check_key(key, spans, found);

  for (const FencedCommit& commit : history.fenced_commits) {
    const Spans& spans = by_key[commit.key];
    const auto next = spans.upper_bound(commit.token);
    if (next == spans.end() || next->second.first_granted >= commit.asked) continue;
    found.push_back({Promise::exclusion,
                     fmt::format("{} committed under token {} of {}, after {} had been granted",
                                 commit.tx, commit.token, commit.key, next->first)});
  }
}

}  // namespace assent::check
