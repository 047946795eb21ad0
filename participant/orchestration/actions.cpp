// The shapes that do something, and what becomes of one that fails.

#include <algorithm>

#include <assent/client/attempt.h>
#include <assent/client/retry.h>
#include <assent/text.h>

#include "calls.h"
#include "turn.h"

namespace assent::orchestration {
namespace {

/// How often an instance that waits for an event says so again, before the server forgets.
constexpr auto subscription_interval = limits::event_time / 2;

bool begin_alike(const ScopeOptions& a, const ScopeOptions& b) {
  return std::tie(a.isolation, a.timeout, a.lock_timeout, a.resolve_timeout) ==
         std::tie(b.isolation, b.timeout, b.lock_timeout, b.resolve_timeout);
}

void check_is_data(const Message& message) {
  if (message.kind == MessageKind::data) return;
  throw DialogEnded{fail(ErrorKind::invalid, "\"{}\" has ended the dialog{}{}", message.sender,
                         message.body.empty() ? "" : ": ", text::printable(message.body)),
                    message.error_code};
}

}  // namespace

/// If so, `acted` must follow. Inside an atomic scope everything is part of the scope's action.
bool Turn::may_act(const Node& node, Frame& frame, const Place& place,
                   const ScopeOptions& options) {
  if (place.atomic != nullptr) return true;
  if (frame.failures && !has_come(frame.failures->next_run)) return false;
  if (has_acted_ || (setback_ != nullptr && setback_->shape != node.name))
    return come_back_at_once();
  if (setback_ != nullptr && !std::holds_alternative<Setback::Options>(setback_->cause)) {
    absorb(node, frame, options);
    return false;
  }
  actor_ = &node;
  is_acting_ = true;
  if (!begin_alike(options, options_)) throw Interruption{options};
  return true;
}

void Turn::absorb(const Node& node, Frame& frame, const ScopeOptions& options) {
  const Setback& setback = *std::exchange(setback_, nullptr);
  has_acted_ = true;
  actor_ = nullptr;
  if (const auto* const blocked = std::get_if<Setback::Blocked>(&setback.cause)) {
    std::erase_if(frame.children, [&](const Frame& old) { return old.shape == blocked->shape; });
    frame.children.push_back(*blocked);
    return void(come_back_at_once());
  }

  // Unless it is to be retried, the count goes, and so starts afresh if the instance is resumed.
  const Failures before = std::exchange(frame.failures, std::nullopt).value_or(Failures{});
  client::RetryPolicy::Count count{before.retries, before.deadlocks};
  if (before.deadlocked_since) count.deadlocked_since = Instant{*before.deadlocked_since};
  client::RetryPolicy policy{options, count};
  const auto& thrown = std::get<std::exception_ptr>(setback.cause);
  const auto give_up = [&](const Error& error) {
    return Halt{.reason = fmt::format("\"{}\" cannot commit: {}", node.name, error.what())};
  };
  note("failed in", node, message_of(thrown));
  Duration delay{};
  try {
    delay = policy.after(thrown, Instant{setback.began}, Instant{now()});
  } catch (const RetriesExhausted& error) {
    throw give_up(error);
  } catch (const ReceiveTimeout&) {
    frame.children.clear();
    throw;
  } catch (const TimeoutException& error) {
    throw give_up(error);
  }

  const auto& [retries, deadlocks, since] = policy.count();
  Failures& failures = frame.failures.emplace(Failures{retries, deadlocks});
  if (since) failures.deadlocked_since = std::chrono::floor<Time>(since->time_since_epoch());
  failures.next_run = now() + std::chrono::ceil<Time>(delay);
  if (has_come(failures.next_run)) come_back_at_once();
}

/// Returns true, for a shape that has finished.
bool Turn::acted(const Node& node, Frame& frame, const Place& place, std::string_view what) {
  if (place.atomic != nullptr) return true;
  is_acting_ = false;
  has_acted_ = true;
  frame.failures.reset();
  if (!what.empty()) note(what, node);
  return true;
}

Turn::Done Turn::run(const Node& /*node*/, const Work& work, Frame& /*frame*/, Place place) {
  const auto awaited = [&](AsyncTransaction& tx) { return work.awaited(subject(place), tx); };
  const auto blocking = [&](Transaction& tx) { work.blocking(subject(place), tx); };
  if (work.blocking) instance_.tx.run_as_blocking_scope(blocking);
  if (work.awaited) co_await instance_.tx.run_as_scope(awaited);
  co_return true;
}

Turn::Done Turn::run(const Node& node, const Step& step, Frame& frame, Place place) {
  if (!may_act(node, frame, place, step.options)) co_return false;
  if (step.blocking) step.blocking(subject(place));
  if (step.awaited) co_await step.awaited(subject(place));
  co_return acted(node, frame, place, "ran");
}

Turn::Done Turn::run(const Node& node, const Send& send, Frame& frame, Place place) {
  if (!may_act(node, frame, place)) co_return false;
  const std::string body = send.body(subject(place));
  Exchange& exchange = exchange_of(send.earlier.empty() ? node.name : send.earlier);
  if (send.earlier.empty()) {
    co_await instance_.hang_up(exchange);
    exchange.unread.clear();
    const std::string queue = queue_of(definition_.name());
    const DialogOptions options{.related = instance_.record.bell};
    const Dialog dialog =
        co_await conversations_.begin_dialog(instance_.tx, queue, send.service, options);
    exchange.dialog = dialog.id;
  }
  bool is_heard = exchange.dialog != DialogId::none;
  if (is_heard)
    is_heard = co_await conversations_.send(instance_.tx, exchange.dialog, body, send.type);
  if (!is_heard)
    throw DialogEnded{fail(ErrorKind::invalid, "the dialog of \"{}\" is not open", exchange.send)};
  co_return acted(node, frame, place, "sent");
}

Turn::Done Turn::run(const Node& node, const Receive& receive, Frame& frame, Place place) {
  if (frame.phase == 0) {
    if (!may_act(node, frame, place)) co_return false;
    if (receive.key && !frame.key) frame.key = receive.key(subject(place));
    const std::optional<Message> message = co_await next_message(receive, frame, Reading::take);
    if (message) {
      check_is_data(*message);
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
  if (place.atomic != nullptr) throw Interruption{frame};
  return false;
}

/// The end of a dialog is never taken, so that every later receive sees it.
Awaitable<std::optional<Message>> Turn::next_message(const Receive& receive, const Frame& frame,
                                                     Reading reading) {
  std::optional<Message> message;
  if (!receive.key) {
    std::vector<Message>& unread = exchange_of(receive.send).unread;
    if (!unread.empty()) message = unread.front();
    if (message && message->kind == MessageKind::data && reading == Reading::take)
      unread.erase(unread.begin());
    co_return message;
  }
  rpc::TakeEvent call{{},
                      definition_.name(),
                      receive.type,
                      frame.key.value_or(""),
                      instance_.record.bell,
                      reading == Reading::peek};
  auto taking = instance_.tx.run(calling(instance_.tx, instance_.client, std::move(call)));
  rpc::Value event = co_await std::move(taking);
  if (event.value) message = Message{.type = receive.type, .body = std::move(*event.value)};
  if (!message) has_come(now() + subscription_interval);
  co_return message;
}

Exchange& Turn::exchange_of(const std::string& send) {
  std::vector<Exchange>& exchanges = instance_.record.exchanges;
  const auto found = std::ranges::find(exchanges, send, &Exchange::send);
  return found != exchanges.end() ? *found : exchanges.emplace_back(Exchange{send});
}

/// Until it has a branch, its phase counts down from zero, by one for each attempt.
Turn::Done Turn::run(const Node& node, const Acquire& lock, Frame& frame, Place place) {
  if (frame.phase <= 0) {
    if (frame.deadline && !has_come(*frame.deadline)) co_return false;
    if (!may_act(node, frame, place)) co_return false;
    const std::string key = lock.key(subject(place));
    const std::string owner = instance_.owner();
    const Leases leases{instance_.client};
    const LeaseOptions once{lock.options.max_duration, 1};
    const LockResult result = co_await leases.lock(instance_.tx, key, owner, once);
    acted(node, frame, place, result ? "locked in" : "");

    std::vector<std::string>& locks = instance_.record.locks;
    if (result && std::ranges::count(locks, key) == 0) locks.push_back(key);
    if (!result && -(--frame.phase) < lock.options.attempts) {
      frame.deadline = now() + std::chrono::ceil<Time>(lock.options.delay);
      co_return has_come(*frame.deadline) && come_back_at_once();
    }
    frame.phase = result ? first_branch : lock.otherwise ? second_branch : 0;
    if (frame.phase == 0)
      throw TimeoutException{fail(ErrorKind::timeout, "the lease {} was not free in {} attempts",
                                  text::quoted(key), lock.options.attempts)};
  }
  co_return co_await run_branch(lock.then, lock.otherwise, frame, place);
}

Turn::Done Turn::run(const Node& node, const Release& unlock, Frame& frame, Place place) {
  if (!may_act(node, frame, place)) co_return false;
  co_await instance_.release(unlock.key(subject(place)));
  co_return acted(node, frame, place, "unlocked in");
}

Turn::Done Turn::run(const Node& node, const Start& start, Frame& frame, Place place) {
  if (!may_act(node, frame, place)) co_return false;
  rpc::StartInstance call{
      {}, start.orchestration, start.id(subject(place)), start.state(subject(place)), true};
  auto starting = instance_.tx.run(calling(instance_.tx, instance_.client, std::move(call)));
  co_await std::move(starting);
  co_return acted(node, frame, place, "started");
}

}  // namespace assent::orchestration
