#include <assent/rpc/recent_aborts.h>

namespace assent::rpc {
namespace {

constexpr std::size_t most_abort_bytes = 8'000'000;
constexpr std::size_t overhead_of_each = 80;

}  // namespace

void RecentAborts::add(const TxId& tx, const Failure& cause) {
  const auto [entry, is_new] = pages_.try_emplace(first_of_page(tx));
  if (is_new) {
    entry->second = std::make_unique<Page>();
    order_.push_back(entry->first);
  }
  Page& page = *entry->second;
  std::shared_ptr<const Failure>& slot = page.causes.at(place_of(tx));
  if (slot) return;

  const bool repeats =
      last_cause_ && last_cause_->kind == cause.kind && last_cause_->message == cause.message;
  if (!repeats) last_cause_ = std::make_shared<const Failure>(cause);
  slot = last_cause_;

  const std::size_t bytes = (is_new ? sizeof(Page) : 0) + overhead_of_each + cause.message.size();
  page.bytes += bytes;
  for (bytes_ += bytes; bytes_ > most_abort_bytes; order_.pop_front()) {
    const auto oldest = pages_.find(order_.front());
    bytes_ -= oldest->second->bytes;
    pages_.erase(oldest);
  }
}

const Failure* RecentAborts::find(const TxId& tx) const {
  const auto page = pages_.find(first_of_page(tx));
  return page == pages_.end() ? nullptr : page->second->causes.at(place_of(tx)).get();
}

std::size_t RecentAborts::place_of(const TxId& tx) {
  return static_cast<std::size_t>(tx.sequence) % page_entries;
}

TxId RecentAborts::first_of_page(TxId tx) {
  tx.sequence -= static_cast<std::int64_t>(place_of(tx));
  return tx;
}

}  // namespace assent::rpc
