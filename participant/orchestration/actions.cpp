// What becomes of an action that fails; and steps, locks and starts.

#include <algorithm>

#include <assent/client/attempt.h>
#include <assent/client/retry.h>
#include <assent/conversation/calls.h>
#include <assent/rpc/orchestration_messages.h>
#include <assent/text.h>

#include "turn.h"

namespace assent::orchestration {
namespace {

bool begin_alike(const ScopeOptions& a, const ScopeOptions& b) {
  return std::tie(a.isolation, a.timeout, a.lock_timeout, a.resolve_timeout) ==
         std::tie(b.isolation, b.timeout, b.lock_timeout, b.resolve_timeout);
}

}  // namespace

/// If so, `acted` must follow. Inside an atomic scope everything is part of the scope's action.
bool Turn::may_act(const Node& node, Frame& frame, const Place& place,
                   const ScopeOptions& options) {
  if (place.atomic != nullptr) return true;
  if (frame.failures && !has_come(frame.failures->next_run)) return false;
  if (has_acted_ || (setback_ != nullptr && setback_->shape != node.name)) return defer();
  if (setback_ != nullptr && !std::holds_alternative<Setback::Options>(setback_->cause)) {
    absorb(node, frame, options);
    return false;
  }
  if (has_decided_ || (has_polled_ && frame.kind != kind_of<Receive>)) return defer();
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
  failed_runs_ = before.retries + 1;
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

  failed_runs_ = 0;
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
  if (!may_act(node, frame, place, step.options.value_or(ScopeOptions{}))) co_return false;
  if (place.atomic != nullptr) {
    Work work;
    if (step.blocking) work.blocking = [&](Subject it, Transaction&) { step.blocking(it); };
    if (step.awaited)
      work.awaited = [&](Subject it, AsyncTransaction&) { return step.awaited(it); };
    co_return co_await run(node, work, frame, place);
  }
  if (step.blocking) step.blocking(subject(place));
  if (step.awaited) co_await step.awaited(subject(place));
  co_return acted(node, frame, place, "ran");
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
    const LeaseResult result = co_await leases.lock(instance_.tx, key, owner, once);
    acted(node, frame, place, result ? "locked in" : "");
    if (!result && frame.phase == 0) note("waits in", node, "another has " + text::quoted(key));

    std::vector<std::string>& locks = instance_.record.locks;
    if (result && !std::ranges::contains(locks, key)) locks.push_back(key);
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
  auto starting =
      instance_.tx.run(conversation::calling(instance_.tx, instance_.client, std::move(call)));
  const rpc::Started started = co_await std::move(starting);
  co_return acted(node, frame, place, started ? "started in" : "found it started in");
}

}  // namespace assent::orchestration
