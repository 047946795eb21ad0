// Scopes: atomic ones, handlers, timeouts and compensation.

#include <algorithm>
#include <iterator>

#include <assent/text.h>

#include "turn.h"

namespace assent::orchestration {
namespace {

/// What had completed inside `scope`, which never will itself, passes to the scope around it.
void hand_up(std::vector<Completion>& from, const std::string& scope, std::vector<Completion>& to) {
  for (Completion& completion : std::exchange(from, {})) {
    completion.within = scope;
    to.insert(std::ranges::upper_bound(to, completion.serial, {}, &Completion::serial),
              std::move(completion));
  }
}

/// Drops frames that an exception has cut short.
void abandon(std::vector<Frame>& frames, std::vector<Completion>& to) {
  for (Frame& frame : std::exchange(frames, {})) {
    abandon(frame.children, frame.kind == kind_of<Scope> ? frame.completed : to);
    hand_up(frame.completed, frame.shape, to);
  }
}

const std::optional<Block>* compensation_of(const Node* node) {
  if (node == nullptr) return nullptr;
  if (const auto* const atomic = std::get_if<Atomic>(&node->details)) return &atomic->compensation;
  const auto* const scope = std::get_if<Scope>(&node->details);
  return scope == nullptr ? nullptr : &scope->compensation;
}

}  // namespace

Turn::Done Turn::run(const Node& node, const Atomic& atomic, Frame& frame, Place place) {
  if (!frame.children.empty() && !co_await is_unblocked(frame, place)) co_return false;
  if (!may_act(node, frame, place, atomic.options)) co_return false;

  Place inside = place;
  inside.atomic = &frame;
  std::vector<Frame> at;
  co_await run(atomic.body, at, inside);
  co_await instance_.tx.run_before_commit();  // They may change the state.
  if (atomic.compensation) complete(node, place, {});
  co_return acted(node, frame, place, "committed");
}

/// An atomic scope holds nothing while it waits. It runs again from its start, once the receive
/// that stopped it can go on.
Turn::Done Turn::is_unblocked(Frame& frame, Place place) {
  if (has_acted_) co_return defer();
  const Frame& waiting = frame.children.back();
  const Node* const node = definition_.find(waiting.shape);
  const auto* const receive = node == nullptr ? nullptr : std::get_if<Receive>(&node->details);
  if (receive == nullptr || (waiting.deadline && has_come(*waiting.deadline))) co_return true;
  const std::optional<Message> message =
      co_await next_message(*receive, waiting, place, waiting.phase);
  co_return message.has_value();
}

/// In phase 0 it is in its body, and after that in the handler of that number.
Turn::Done Turn::run(const Node& node, const Scope& scope, Frame& frame, Place place) {
  if (frame.phase == 0) {
    bool has_thrown = false;
    try {
      if (!co_await run_body(node, scope, frame, place)) co_return false;
    } catch (const Halt&) {
      throw;
    } catch (...) {
      if (is_acting_) throw;
      handle(node, scope, frame, place);
      has_thrown = true;
    }
    if (!has_thrown) {
      if (scope.compensation || !frame.completed.empty())
        complete(node, place, std::move(frame.completed));
      co_return true;
    }
  }

  const auto handler = static_cast<std::size_t>(frame.phase - 1);
  if (handler >= scope.handlers.size()) missing(node.name);
  Place inside = place;
  if (scope.is_transactional) inside.undoable = &frame.completed;
  if (!co_await run(scope.handlers[handler].body, frame.children, inside)) co_return false;
  if (place.completed != nullptr) hand_up(frame.completed, node.name, *place.completed);
  co_return true;
}

Turn::Done Turn::run_body(const Node& node, const Scope& scope, Frame& frame, Place place) {
  if (scope.timeout && !frame.deadline)
    frame.deadline = now() + std::chrono::ceil<Time>(*scope.timeout);
  if (scope.timeout && has_come(frame.deadline.value())) {
    frame.deadline.reset();  // If the instance is resumed here, its time starts again.
    throw TimeoutException{fail(ErrorKind::timeout, "\"{}\" ran past its timeout of {}", node.name,
                                text::duration(*scope.timeout))};
  }
  if (place.completed != nullptr || !scope.handlers.empty()) place.completed = &frame.completed;
  return run(scope.body, frame.children, place);
}

/// Moves to the first handler that matches the exception in flight, or else rethrows it.
void Turn::handle(const Node& node, const Scope& scope, Frame& frame, const Place& place) {
  const std::exception_ptr thrown = std::current_exception();
  const auto handler = std::ranges::find_if(
      scope.handlers, [&](const Handler& each) { return each.catches(subject(place), thrown); });
  if (handler == scope.handlers.end()) std::rethrow_exception(thrown);
  note("caught in", node, message_of(thrown));
  abandon(frame.children, frame.completed);
  failed_runs_ = 0;
  frame.phase = static_cast<std::int32_t>(handler - scope.handlers.begin()) + 1;
}

void Turn::complete(const Node& node, const Place& place, std::vector<Completion> inner) {
  if (place.completed == nullptr) return;
  place.completed->push_back({node.name, ++progress_.last_serial,
                              definition_.state().save(place.state), std::move(inner)});
}

Turn::Done Turn::run(const Node& /*node*/, const Compensate& compensate, Frame& /*frame*/,
                     Place place) {
  return undo(*place.undoable, compensate.scope);
}

/// A completion stays in its list until it has been undone, and keeps its own place meanwhile. So a
/// compensation that is cut short goes on from there, and none runs twice.
Turn::Done Turn::undo(std::vector<Completion>& completed, std::string_view only) {
  for (std::size_t index = completed.size(); index-- > 0;) {
    Completion& latest = completed[index];
    if (!only.empty() && only != (latest.within.empty() ? latest.scope : latest.within)) continue;
    if (!co_await undo(latest)) co_return false;
    completed.erase(completed.begin() + static_cast<std::ptrdiff_t>(index));
  }
  co_return true;
}

Turn::Done Turn::undo(Completion& completion) {
  const std::optional<Block>* const custom = compensation_of(definition_.find(completion.scope));
  if (custom == nullptr || (!*custom && !completion.undoing.empty())) missing(completion.scope);
  if (!*custom) co_return co_await undo(completion.inner, "");

  void* state = nullptr;
  try {
    state = states_.emplace_back(definition_.state().load(completion.state)).get();
  } catch (const std::exception& error) {
    throw Halt{.reason = fmt::format("the state as of {} does not fit the worker's code: {}",
                                     text::quoted(completion.scope), error.what())};
  }
  const Place place{state, nullptr, &completion.inner, nullptr, completion.serial};
  const auto keep_changes = [&] { completion.state = definition_.state().save(state); };
  try {
    if (co_await run(**custom, completion.undoing, place)) co_return true;
  } catch (...) {
    if (!is_acting_) keep_changes();
    throw;
  }
  keep_changes();
  co_return false;
}

}  // namespace assent::orchestration
