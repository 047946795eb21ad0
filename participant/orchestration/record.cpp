#include "record.h"

#include <assent/conversations.h>
#include <assent/leases.h>
#include <assent/limits.h>
#include <assent/rpc/codec.h>
#include <assent/text.h>

namespace assent::orchestration {
namespace {

constexpr std::size_t longest_history = 20;

}  // namespace

Failure no_such_instance(std::string_view orchestration, std::string_view id) {
  return fail(
      ErrorKind::invalid,
      "the orchestration {} has no instance {}; its start has not committed, or it ended long ago",
      text::quoted(orchestration), text::quoted(id));
}

Result<Record> Record::read(std::string_view bytes) {
  Result<Record> record = rpc::decode<Record>(bytes);
  if (record) return record;
  return Failure{ErrorKind::invalid, "an instance's group has a state that is not an instance's"};
}

void Record::note(const io::Loop& loop, std::string text) {
  if (instance.history.size() == longest_history) instance.history.erase(instance.history.begin());
  instance.history.push_back(
      {std::chrono::floor<std::chrono::milliseconds>(loop.time_of_day()), std::move(text)});
}

/// To unlock a lease that has expired or been broken would doom the transaction, so it is asked for
/// first. That succeeds unless another has it.
Awaitable<> Locked::release(std::string key) {
  if (std::erase(record.locks, key) == 0) co_return;
  const Leases leases{client};
  const std::string name = owner();
  const LeaseResult held = co_await leases.lock(tx, key, name, {.attempts = 1});
  if (held) co_await leases.unlock(tx, held.lease);
}

Awaitable<> Locked::hang_up(Exchange& exchange) {
  const DialogId dialog = std::exchange(exchange.dialog, DialogId::none);
  const Conversations conversations{client};
  if (dialog != DialogId::none) co_await conversations.end_dialog(tx, dialog);
}

Awaitable<> Locked::save(std::optional<Duration> next_turn, std::size_t most_bytes) {
  const Conversations conversations{client};
  if (record.instance.has_ended()) {
    while (!record.locks.empty()) co_await release(record.locks.back());
    for (Exchange& exchange : record.exchanges) co_await hang_up(exchange);
    co_await conversations.clean_up(tx, std::exchange(record.bell, DialogId::none));
    record.exchanges.clear();
    record.progress.clear();
  } else {
    co_await conversations.set_timer(tx, record.bell, next_turn);
  }
  ++record.version;
  std::string bytes = rpc::encode(record);
  if (bytes.size() > most_bytes) {
    raise(fail(ErrorKind::invalid,
               "the instance's state, its unread messages and the copies kept for compensation are "
               "over their limit of {} KiB",
               most_bytes / limits::kib));
  }
  rpc::SetState call{{}, queue_of(orchestration), group_of(id), std::move(bytes)};
  if (record.instance.has_ended()) call.lifetime = record.retention;
  auto written = conversations.ask<void>(tx, std::move(call));
  co_await std::move(written);
}

}  // namespace assent::orchestration
