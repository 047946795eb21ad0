// Sends and receives.

#include <algorithm>

#include <assent/conversation/calls.h>
#include <assent/rpc/orchestration_messages.h>
#include <assent/text.h>

#include "turn.h"

namespace assent::orchestration {
namespace {

/// How often an instance that waits for an event says so again, before the server forgets.
constexpr auto subscription_interval = limits::subscription_time / 2;

void check_is_data(const Message& message) {
  if (message.kind == MessageKind::data) return;
  throw DialogEnded{fail(ErrorKind::invalid, "\"{}\" has ended the dialog{}{}", message.sender,
                         message.body.empty() ? "" : ": ", text::printable(message.body)),
                    message.error_code};
}

std::string source_of(const Receive& receive, const Frame& frame) {
  return receive.key ? fmt::format("{}\n{}", receive.type, frame.key.value_or("")) : receive.send;
}

}  // namespace

Turn::Done Turn::run(const Node& node, const Send& send, Frame& frame, Place place) {
  if (!may_act(node, frame, place)) co_return false;
  const std::string body = send.body(subject(place));
  if (send.earlier.empty()) co_await begin_dialog(node, send);
  const Exchange& exchange =
      send.earlier.empty() ? instance_.record.exchanges.back() : exchange_of(send.earlier, place);
  bool is_sent = exchange.dialog != DialogId::none;
  if (is_sent)
    is_sent = co_await conversations_.send(instance_.tx, exchange.dialog, body, send.type);
  if (!is_sent)
    throw DialogEnded{fail(ErrorKind::invalid, "the dialog of \"{}\" is not open", exchange.send)};
  co_return acted(node, frame, place, "sent");
}

Awaitable<> Turn::begin_dialog(const Node& node, const Send& send) {
  std::vector<Exchange>& exchanges = instance_.record.exchanges;
  const auto last = std::ranges::find(exchanges, node.name, &Exchange::send);
  if (last != exchanges.end() && !definition_.is_recalled(node.name)) {
    co_await instance_.hang_up(*last);
    exchanges.erase(last);
  }
  const std::string queue = queue_of(definition_.name());
  const DialogOptions options{.related = instance_.record.bell};
  const Dialog dialog =
      co_await conversations_.begin_dialog(instance_.tx, queue, send.service, options);
  exchanges.push_back({node.name, dialog.id, {}, ++progress_.last_serial});
}

Turn::Done Turn::run(const Node& node, const Receive& receive, Frame& frame, Place place) {
  if (frame.phase == 0) {
    if (!may_act(node, frame, place)) co_return false;
    if (receive.key && !frame.key) frame.key = receive.key(subject(place));
    const std::optional<Message> message =
        co_await next_message(receive, frame, place, std::nullopt);
    if (message) {
      check_is_data(*message);
      ++taken_[source_of(receive, frame)];
      receive.take(subject(place), *message);
      co_return acted(node, frame, place, "received");
    }
    if (place.atomic == nullptr) is_acting_ = false;
    frame.failures.reset();
    if (!has_timed_out(receive, frame, place)) co_return false;
    if (!receive.on_timeout) {
      frame.deadline.reset();
      throw ReceiveTimeout{fail(ErrorKind::timeout, "nothing came for \"{}\" within {}", node.name,
                                text::duration(receive.timeout.value()))};
    }
    if (place.atomic == nullptr) note("timed out in", node);
    frame.phase = second_branch;
  }
  co_return co_await run_branch(no_shapes(), receive.on_timeout, frame, place);
}

/// Inside an atomic scope, a receive's deadline is kept from the run that first waited for it.
bool Turn::has_timed_out(const Receive& receive, Frame& frame, const Place& place) {
  if (place.atomic != nullptr) {
    const auto before = std::ranges::find(place.atomic->children, frame.shape, &Frame::shape);
    if (before != place.atomic->children.end()) frame.deadline = before->deadline;
  }
  if (receive.timeout && !frame.deadline)
    frame.deadline = now() + std::chrono::ceil<Time>(*receive.timeout);
  if (receive.timeout && has_come(frame.deadline.value())) return true;
  if (place.atomic == nullptr) return false;
  frame.phase = taken_[source_of(receive, frame)];
  throw Interruption{frame};
}

/// The end of a dialog is never taken, so that every later receive sees it.
Awaitable<std::optional<Message>> Turn::next_message(const Receive& receive, const Frame& frame,
                                                     Place place,
                                                     std::optional<std::int32_t> peek_past) {
  std::optional<Message> message;
  if (!receive.key) {
    std::vector<Message>& unread = exchange_of(receive.send, place).unread;
    if (std::ssize(unread) > peek_past.value_or(0)) message = unread.begin()[peek_past.value_or(0)];
    if (message && message->kind == MessageKind::data && !peek_past) unread.erase(unread.begin());
    co_return message;
  }
  rpc::TakeEvent call{
      {},       definition_.name(), receive.type, frame.key.value_or(""), instance_.record.bell,
      peek_past};
  auto taking =
      instance_.tx.run(conversation::calling(instance_.tx, instance_.client, std::move(call)));
  rpc::Value event = co_await std::move(taking);
  if (event.value) {
    message = Message{.type = receive.type, .body = std::move(*event.value)};
  } else {
    has_polled_ = true;
    has_come(now() + subscription_interval);
  }
  co_return message;
}

/// The latest; but a compensation has the one that was the latest as its scope completed.
Exchange& Turn::exchange_of(const std::string& send, const Place& place) {
  std::vector<Exchange>& exchanges = instance_.record.exchanges;
  const auto found = std::find_if(exchanges.rbegin(), exchanges.rend(), [&](const Exchange& each) {
    return each.send == send && (each.serial < place.as_of || !definition_.is_recalled(send));
  });
  if (found != exchanges.rend()) return *found;
  throw DialogEnded{fail(ErrorKind::invalid, "the send \"{}\" has not begun a dialog", send)};
}

}  // namespace assent::orchestration
