#include "receivers.h"

#include <algorithm>

#include <fmt/format.h>

#include <assent/logging.h>

namespace assent::conversation {
namespace {

using namespace std::chrono_literals;
using host::Branch;
using rpc::Delivery;

constexpr auto commit_check_interval = 200us;
/// These keep a delivery within a frame.
constexpr std::size_t most_messages = 5000;
constexpr std::size_t most_bytes = 2 * limits::mib;

}  // namespace

Receivers::Waiter::Waiter(Receivers& receivers, Request request, Callback<Delivery> done)
    : Request{std::move(request)},
      done{std::move(done)},
      asked{receivers.loop_.now()},
      turn{receivers.drafts_.turn()},
      next_try{receivers.loop_, [this, &receivers] { receivers.try_again(*this); }} {}

Receivers::Receivers(io::Loop& loop, Shelf& shelf, Groups& groups, Drafts& drafts, host::Host& host)
    : loop_{loop}, shelf_{shelf}, groups_{groups}, drafts_{drafts}, host_{host} {
  groups_.on_change([this](Group& group) { on_change(group); });
  drafts_.on_stop([this](Branch& branch) { return stop(branch); });
}

void Receivers::receive(Branch& branch, Queue& queue, rpc::Receive call, Callback<Delivery> done) {
  Request request{branch, queue, std::move(call)};
  Result<Delivery> result = attempt(request);
  if (!result || !result->group.empty()) return done(std::move(result));
  wait(waiters_
           .emplace(std::piecewise_construct, std::tuple{&branch},
                    std::forward_as_tuple(*this, std::move(request), std::move(done)))
           ->second);
}

std::optional<std::string> Receivers::state_of(Draft& draft, Group& group) {
  return group.pending.stated ? draft.plan.stated[*group.pending.stated].state
                              : groups_.state(group).bytes;
}

// Finding something

Result<Delivery> Receivers::attempt(Request& request) {
  if (request.call.dialog != DialogId::none) return from_dialog(request);
  request.awaited = Group::name_of(request.queue, request.call.group.value_or(""));
  if (!request.call.group) return from_any(request);
  return from_group(request, groups_.get(request.queue, *request.call.group));
}

/// What the branch has locked comes first, since no one else can have it.
Result<Delivery> Receivers::from_any(Request& request) {
  auto& unread = Draft::of(request.branch).unread;
  for (std::size_t index = unread.size(); request.call.max_messages > 0 && index-- > 0;) {
    if (&unread[index]->queue != &request.queue) continue;
    if (Delivery own = from_group(request, *unread[index]); !own.group.empty()) return own;
    unread.erase(unread.begin() + static_cast<std::ptrdiff_t>(index));
  }
  Group* const next = groups_.next(request.queue);
  return next == nullptr ? Delivery{} : from_group(request, *next);
}

Result<Delivery> Receivers::from_dialog(Request& request) {
  const DialogId id = request.call.dialog;
  DialogRow* const row = shelf_.find_dialog(id);
  const bool is_open = shelf_.is_open(id);
  const Plan::Locked* const new_one = drafts_.uncommitted(id);
  if (!is_open && new_one == nullptr) return no_such_dialog(id);

  const Plan::Locked place =
      is_open ? Plan::Locked{row->at(id).queue, row->at(id).group} : *new_one;
  if (place.queue != request.queue.name)
    return fail(ErrorKind::invalid, "dialog {} receives in the queue \"{}\", and not in \"{}\"",
                std::to_underlying(id), place.queue, request.queue.name);
  request.awaited = Group::name_of(request.queue, place.group);
  return is_open ? from_group(request, groups_.get(request.queue, place.group)) : Delivery{};
}

Delivery Receivers::from_group(const Request& request, Group& group) {
  if (group.priority() == 0 || (group.holder != nullptr && group.holder != &request.branch))
    return {};
  const bool is_easing = request.call.eases_off && group.failures.count > 0;
  const std::size_t most =
      std::min(static_cast<std::size_t>(request.call.max_messages), is_easing ? 1 : most_messages);
  Delivery delivery{request.branch.id, group.id};
  std::size_t bytes = 0;
  if (request.call.dialog != DialogId::none) {
    read(request, request.call.dialog, delivery, most, bytes);
  } else {
    for (auto inbox = group.inboxes.begin();
         inbox != group.inboxes.end() && delivery.messages.size() < most && bytes < most_bytes;
         ++inbox)
      read(request, inbox->dialog, delivery, most, bytes);
  }
  if (most > 0 && delivery.messages.empty()) return {};

  invariant(host_.locks().try_lock(request.branch.locks, group.name(), LockMode::exclusive),
            "a group with no holder is free to lock");
  drafts_.hold(request.branch, group);
  Draft& draft = Draft::of(request.branch);
  if (most > 0) group.last_served = delivery.messages.front().dialog;
  group.pending.is_served = true;
  if (request.call.reserves && request.branch.tether) {
    group.pending.reserves = true;
    groups_.expect(*request.branch.tether);
  }
  delivery.clock = shelf_.clock().now();
  if (most > 0 && group.queue.fullness() > 0.5) draft.is_relieving = true;
  delivery.state = state_of(draft, group);
  return delivery;
}

void Receivers::read(const Request& request, DialogId id, Delivery& delivery, std::size_t most,
                     std::size_t& bytes) {
  Draft& draft = Draft::of(request.branch);
  Draft::Touched& touched = draft.ends[id];
  DialogRow& row = *shelf_.find_dialog(id);
  const End& end = row.at(id);
  const std::int64_t first =
      std::max(end.head, touched.received ? draft.plan.received[*touched.received].up_to : 0);
  std::int64_t slot = first;
  for (; !touched.is_ended && slot < end.tail && delivery.messages.size() < most &&
         bytes < most_bytes;
       ++slot) {
    const MessageRow& message = shelf_.message(id, slot);
    bytes += message.body.size();
    delivery.messages.push_back({id, end.group, row.at(other_end(id)).queue, message.kind,
                                 message.sequence, message.type, message.body, message.error_code});
  }
  if (slot == first) return;
  if (!shelf_.is_clear(id, row, request.call.work.timeout)) delivery.is_clear = false;
  if (!touched.received) {
    touched.received = draft.plan.received.size();
    draft.plan.received.push_back({id});
  }
  draft.plan.received[*touched.received].up_to = slot;
}

// Waiting

void Receivers::wait(Waiter& waiter) {
  const Instant now = loop_.now();
  Instant until = waiter.asked + waiter.call.wait;
  if (now >= until) {
    if (now >= waiter.asked + limits::longest_commit ||
        !drafts_.is_committing(waiter.queue, waiter.turn))
      return finish(waiter, Delivery{waiter.branch.id});
    until = now + commit_check_interval;
  }
  lines_[waiter.awaited].push_back(waiter);
  waiter.next_try.at(until);
}

void Receivers::try_again(Waiter& waiter) {
  leave_line(waiter);
  Result<Delivery> result = attempt(waiter);
  if (result && result->group.empty()) return wait(waiter);
  finish(waiter, std::move(result));
}

void Receivers::leave_line(Waiter& waiter) {
  if (!waiter.is_linked()) return;
  const auto line = lines_.find(waiter.awaited);
  line->second.erase(line->second.iterator_to(waiter));
  if (line->second.empty()) lines_.erase(line);
}

void Receivers::finish(Waiter& waiter, Result<Delivery> result) {
  leave_line(waiter);
  Queue& queue = waiter.queue;
  Callback<Delivery> done = std::move(waiter.done);
  auto entry = waiters_.lower_bound(&waiter.branch);
  while (&entry->second != &waiter) ++entry;
  waiters_.erase(entry);
  // It may have been woken for a group that it has not taken.
  if (lines_.contains(Group::name_of(queue, "")) && groups_.next(queue) != nullptr)
    wake_first(queue);
  done(std::move(result));
}

void Receivers::on_change(Group& group) {
  if (group.holder != nullptr && group.priority() > 0) {
    auto& unread = Draft::of(*group.holder).unread;
    if (unread.empty() || unread.back() != &group) unread.push_back(&group);
    for (auto [own, end] = waiters_.equal_range(group.holder); own != end; ++own)
      own->second.next_try.soon();
  }
  if (lines_.empty() || group.holder != nullptr) return;

  // Also if it has nothing, since a dialog that is awaited may have moved or ended.
  if (const auto line = lines_.find(group.name()); line != lines_.end()) {
    for (Waiter& waiter : line->second) waiter.next_try.soon();
  }
  if (group.priority() > 0 && !group.reserved_for) wake_first(group.queue);
}

void Receivers::wake_first(Queue& queue) {
  const auto line = lines_.find(Group::name_of(queue, ""));
  if (line == lines_.end()) return;
  Waiter& first = line->second.front();
  leave_line(first);
  first.next_try.soon();
}

bool Receivers::stop(Branch& branch) {
  bool was_waiting = false;
  for (auto own = waiters_.find(&branch); own != waiters_.end(); own = waiters_.find(&branch)) {
    was_waiting = true;
    finish(own->second, host_.why_gone(branch.tx()));
  }
  return was_waiting;
}

}  // namespace assent::conversation
