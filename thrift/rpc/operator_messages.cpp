#include <algorithm>

#include <assent/rpc/operator_messages.h>

namespace assent::rpc {
namespace {

constexpr std::size_t most_listed = 10'000;
/// These keep a page within a frame.
constexpr std::size_t most_names_listed = 50'000;
constexpr std::size_t names_per_wait = 20;
constexpr std::size_t most_blockers_shown = 8;

}  // namespace

Result<> check_resolution(Outcome outcome) {
  if (outcome == Outcome::committed || outcome == Outcome::aborted) return {};
  return Failure{ErrorKind::invalid, "a transaction is resolved as committed or as aborted"};
}

std::vector<TxSummary> page_of(std::vector<TxId> ids, const std::optional<TxId>& after,
                               absl::FunctionRef<TxSummary(const TxId&)> summarize) {
  std::erase_if(ids, [&](const TxId& id) { return after && id <= *after; });
  const auto last = ids.begin() + static_cast<std::ptrdiff_t>(std::min(ids.size(), most_listed));
  std::ranges::partial_sort(ids, last);
  ids.erase(std::unique(ids.begin(), last), ids.end());

  std::vector<TxSummary> page;
  for (std::size_t names = 0; page.size() < ids.size() && names < most_names_listed;) {
    const TxSummary& added = page.emplace_back(summarize(ids[page.size()]));
    names += added.participants.size() + names_per_wait * added.waits.size();
  }
  return page;
}

Wait describe(const std::string& resource, const LockWait& wait) {
  Wait shown{wait.tx, resource, to_string(wait.lock)};
  for (const Blocker& blocker : wait.blockers) {
    if (shown.blockers.size() == most_blockers_shown) break;
    if (!std::ranges::contains(shown.blockers, blocker.tx)) shown.blockers.push_back(blocker.tx);
  }
  return shown;
}

void add_waits(TxDetail& detail, const TxId& tx, const std::vector<Wait>& waits) {
  for (const Wait& wait : waits) {
    if (wait.tx == tx && detail.unfinished) detail.unfinished->waits.push_back(wait);
    if (std::ranges::contains(wait.blockers, tx) && detail.holding_up.size() < most_waits_shown)
      detail.holding_up.push_back(wait);
  }
}

}  // namespace assent::rpc
