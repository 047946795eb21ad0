// Groups that fail, and what operators ask.

#include <algorithm>

#include <assent/logging.h>
#include <assent/text.h>
#include <assent/wal/stored.h>

#include "broker.h"
#include "keys.h"

namespace assent::conversation {
namespace {

constexpr std::size_t rows_per_page = 1000;

}  // namespace

void Broker::note_failure(Queue& queue, const std::string& group_id, std::string_view reason) {
  count_failure(groups_.get(queue, group_id), reason);
}

void Broker::note_death(Group& group) {
  if (group.priority() > 0) ++group.failures.deaths;
  count_failure(group, "its receiver's connection closed");
}

void Broker::count_failure(Group& group, std::string_view reason) {
  if (group.priority() == 0) return;
  groups_.set_failures(group, {group.failures.count + 1, text::printable(reason), group.last_served,
                               group.failures.deaths});
  if (!group.is_parked()) return;
  on_news_(group);
  logging::warn(
      "the group {} of the queue \"{}\" is parked after {} failures in a row; the last: {}",
      text::quoted(group.id), group.queue.name, group.failures.count, group.failures.reason);
}

Result<> Broker::unpark(Queue& queue, const std::string& group_id, Discard discard) {
  if (discard != Discard::nothing && queue.name.starts_with(rpc::orchestration_prefix))
    return Failure{
        ErrorKind::invalid,
        "an instance cannot go on without its messages; use assent instance resume, or terminate"};
  Group& group = groups_.get(queue, group_id);
  if (!group.is_parked())
    return fail(ErrorKind::invalid, "the queue \"{}\" has no parked group {}", queue.name,
                text::quoted(group_id));
  std::int64_t discarded = 0;
  while (discard != Discard::nothing && !group.inboxes.empty()) {
    const auto suspect =
        discard == Discard::first_message
            ? std::ranges::find(group.inboxes, group.failures.suspect, &Inbox::dialog)
            : group.inboxes.end();
    const DialogId id = (suspect != group.inboxes.end() ? suspect : group.inboxes.begin())->dialog;
    const End& end = shelf_.change_dialog(id).at(id);
    const std::int64_t count = discard == Discard::all_messages ? end.tail - end.head : 1;
    discarded += count;
    consume(id, end.head + count, Shelf::Erasure::gradual);
    if (discard == Discard::first_message) break;
  }
  logging::warn(
      "an operator put the group {} of the queue \"{}\" back to work, and discarded {} of its "
      "messages",
      text::quoted(group.id), queue.name, discarded);
  groups_.set_failures(group, {});
  return {};
}

std::vector<ParkedGroup> Broker::parked(Queue& queue, const std::string& after) {
  const std::string prefix = keys::failures(queue.name);
  std::string stop = prefix;
  ++stop.back();
  std::vector<ParkedGroup> page;
  shelf_.log().scan(prefix + after + '\0', stop, [&](std::string_view key, std::string_view value) {
    auto failures = wal::read_stored<Group::Failures>(value);
    if (failures.count >= limits::failures_in_a_row)
      page.push_back({std::string{key.substr(prefix.size())}, 0, std::move(failures.reason)});
    return page.size() < rows_per_page / 2;
  });
  for (ParkedGroup& entry : page) {
    for (const Inbox& inbox : groups_.get(queue, entry.group).inboxes) {
      const End& end = shelf_.find_dialog(inbox.dialog)->at(inbox.dialog);
      entry.messages += end.tail - end.head;
    }
  }
  return page;
}

Result<rpc::HalfEnded> Broker::half_ended(Queue& queue, Duration older_than,
                                          const std::string& resume) {
  if (queue.name.starts_with(rpc::orchestration_prefix))
    return Failure{ErrorKind::invalid,
                   "an instance ends its own dialogs; use assent instance resume, or terminate"};
  const std::string prefix = keys::half_ended(queue.name);
  const Time before =
      std::max(shelf_.clock().now() - std::chrono::ceil<Time>(older_than) + Time{1}, Time{});
  rpc::HalfEnded page;
  shelf_.log().scan(prefix + resume, prefix + keys::number(before.count()),
                    [&](std::string_view key, std::string_view /*nothing*/) {
                      if (page.dialogs.size() == rows_per_page)
                        page.resume = key.substr(prefix.size());
                      if (!page.resume) page.dialogs.push_back(DialogId{keys::last_number(key)});
                      return !page.resume;
                    });
  std::erase_if(page.dialogs, [&](DialogId id) {
    const End& end = shelf_.find_dialog(id)->at(id);
    return end.head < end.data_tail;
  });
  return page;
}

}  // namespace assent::conversation
