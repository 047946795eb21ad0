#pragma once

#include <string>
#include <utility>

#include <assent/limits.h>
#include <assent/orchestration/shape.h>
#include <assent/orchestration/state.h>
#include <assent/orchestrations.h>

namespace assent {

/// A process over a plain struct, `State`. Its name is that of its outermost scope. Copies are
/// cheap, and any thread may use one.
template <class State>
class Orchestration {
 public:
  /// An instance that has ended is removed after `retention`.
  template <class Taken, unsigned contents, class Kind>
  Orchestration(orchestration::Shape<Taken, contents, Kind> scope,
                Duration retention = default_retention)
      : definition_{std::make_shared<const orchestration::Definition>(
            orchestration::node_of(std::move(scope)), state_type(), retention)} {
    static_assert(
        std::is_same_v<Kind, orchestration::Scope> || std::is_same_v<Kind, orchestration::Atomic>,
        "an orchestration is one scope, long_running scope or atomic scope");
    static_assert(std::is_void_v<Taken> || std::is_same_v<Taken, State>,
                  "all of an orchestration's functions must take its state");
  }

  const std::string& name() const { return definition_->name(); }
  const std::shared_ptr<const orchestration::Definition>& definition() const { return definition_; }

  static std::string save(const State& state) { return orchestration::save(state); }
  static State state_of(const Instance& instance) {
    return orchestration::load<State>(instance.state);
  }

 private:
  static orchestration::StateType state_type() {
    return {[](std::string_view text) -> std::shared_ptr<void> {
              return std::make_shared<State>(orchestration::load<State>(text));
            },
            [](const void* state) { return save(*static_cast<const State*>(state)); }};
  }

  std::shared_ptr<const orchestration::Definition> definition_;
};

/// What orchestrations are made of. Each shape has a name of its own, by which instances keep their
/// place. Each function takes the state, and may also take the instance's id, last.
namespace shapes {

namespace inner = orchestration;

/// One transaction, which also saves the state. An item is a shape, or a function of a
/// `Transaction&` or `AsyncTransaction&` and the state.
template <class... Items>
inner::ShapeOf<inner::Atomic, inner::has_transaction, Items...> atomic(std::string name,
                                                                       Items... items) {
  constexpr unsigned contents = inner::contents_in<Items...>;
  static_assert((contents & inner::has_transaction) == 0,
                "an atomic scope cannot contain a transaction");
  static_assert(
      (contents & inner::has_handler) == 0,
      "an atomic scope cannot contain an exception handler, or a scope that could have one");
  static_assert((contents & inner::has_pause) == 0,
                "an atomic scope cannot delay, lock, compensate, suspend or terminate");
  return {std::move(name), {inner::block_with_functions(std::move(items)...)}};
}

/// A transaction made of others, which is undone by compensating them.
template <class... Items>
inner::ShapeOf<inner::Scope, inner::has_transaction, Items...> long_running(std::string name,
                                                                            Items... items) {
  return {std::move(name), {true, inner::block_of(std::move(items)...)}};
}

/// A scope that is no transaction. It can have handlers and a timeout.
template <class... Items>
inner::ShapeOf<inner::Scope, inner::has_handler, Items...> scope(std::string name, Items... items) {
  static_assert((inner::contents_in<Items...> & inner::has_transaction) == 0,
                "a transactional scope cannot be in an orchestration or scope that is not "
                "transactional: use long_running");
  return {std::move(name), {false, inner::block_of(std::move(items)...)}};
}

/// Code with no transaction, which runs at least once. It may return an `Awaitable<>`.
template <class Function>
inner::ShapeOf<inner::Step, inner::plain, Function> step(std::string name, Function function) {
  auto erased = inner::erased(std::move(function));
  if constexpr (std::is_same_v<decltype(erased(inner::Subject{})), Awaitable<>>) {
    return {std::move(name), {.awaited = std::move(erased)}};
  } else {
    return {std::move(name), {.blocking = std::move(erased)}};
  }
}

/// Where a send goes: on a new dialog with a service, or on the dialog that an earlier send began.
inline inner::Send to(std::string service, std::string type = "") {
  return {.service = std::move(service), .type = std::move(type)};
}
inline inner::Send after(std::string send, std::string type = "") {
  return {.earlier = std::move(send), .type = std::move(type)};
}

template <class Body>
inner::ShapeOf<inner::Send, inner::plain, Body> send(std::string name, inner::Send where,
                                                     Body body) {
  where.body = inner::erased(std::move(body));
  return {std::move(name), std::move(where)};
}

/// What a receive waits for: the next message on the dialog that a send began, or an event whose
/// key is `key(state)`.
inline inner::ShapeOf<inner::Receive, inner::plain> reply_to(std::string send) {
  return {"", {.send = std::move(send)}};
}
template <class Key>
inner::ShapeOf<inner::Receive, inner::plain, Key> event(std::string_view type, Key key) {
  return {"", {.type = std::string{type}, .key = inner::erased(std::move(key))}};
}

/// `take` is a function of the state and the `Message`.
template <class State, class Take>
inner::ShapeOf<inner::Receive, inner::plain, inner::Shape<State, 0, inner::Receive>, Take> receive(
    std::string name, inner::Shape<State, 0, inner::Receive> what, Take take) {
  what.details.take = inner::erased(std::move(take));
  return {std::move(name), std::move(what.details)};
}

inline inner::ShapeOf<inner::Delay, inner::has_pause> delay(std::string name, Duration span) {
  return {std::move(name), {[span](inner::Subject) { return span; }}};
}

template <class Span>
  requires(!std::convertible_to<Span, Duration>)
auto delay(std::string name, Span span) {
  return inner::ShapeOf<inner::Delay, inner::has_pause, Span>{std::move(name),
                                                              {inner::erased(std::move(span))}};
}

/// To be followed by `then` or `otherwise`, or both.
template <class Condition>
inner::ShapeOf<inner::Decide, inner::plain, Condition> decide(std::string name,
                                                              Condition condition) {
  return {std::move(name), {inner::erased(std::move(condition))}};
}

/// For as long as the condition holds.
template <class Condition, class... Items>
inner::ShapeOf<inner::Loop, inner::plain, Condition, Items...> loop(std::string name,
                                                                    Condition condition,
                                                                    Items... items) {
  return {std::move(name),
          {inner::erased(std::move(condition)), inner::block_of(std::move(items)...)}};
}

template <class... Items>
inner::ShapeOf<inner::Sequence, inner::plain, Items...> sequence(std::string name, Items... items) {
  return {std::move(name), {inner::block_of(std::move(items)...)}};
}

/// Each item is a branch. They take turns, and each goes on while the others wait.
template <class... Items>
inner::ShapeOf<inner::Parallel, inner::plain, Items...> parallel(std::string name, Items... items) {
  return {std::move(name), {inner::block_of(std::move(items)...)}};
}

struct LockOptions {
  int attempts = LeaseOptions{}.attempts;
  Duration delay = LeaseOptions{}.delay;
  Duration max_duration = limits::lease_time;
};

/// Takes the lease `key(state)` for the instance. If the attempts run out and there is no
/// `otherwise`, that is a `TimeoutException`.
template <class Key>
inner::ShapeOf<inner::Acquire, inner::has_pause, Key> lock(std::string name, Key key,
                                                           const LockOptions& options = {}) {
  return {std::move(name),
          {inner::erased(std::move(key)), {options.max_duration, options.attempts, options.delay}}};
}

/// It does nothing if the instance does not hold the lease.
template <class Key>
inner::ShapeOf<inner::Release, inner::plain, Key> unlock(std::string name, Key key) {
  return {std::move(name), {inner::erased(std::move(key))}};
}

/// Starts the instance `id(state)` of another orchestration, with the state `first(state)`.
template <class Other, class Id, class First>
inner::ShapeOf<inner::Start, inner::plain, Id, First> start(std::string name,
                                                            const Orchestration<Other>& other,
                                                            Id id, First first) {
  return {std::move(name),
          {other.name(), inner::erased(std::move(id)),
           [first = inner::erased(std::move(first))](inner::Subject subject) {
             return Orchestration<Other>::save(first(subject));
           }}};
}

/// In a long-running scope's handler or compensation: compensates what has completed inside it, the
/// latest first. With `scope`, only the runs of that one.
inline inner::ShapeOf<inner::Compensate, inner::has_pause> compensate(std::string name,
                                                                      std::string scope = "") {
  return {std::move(name), {std::move(scope)}};
}

inline inner::ShapeOf<inner::Suspend, inner::has_pause> suspend(std::string name,
                                                                std::string reason) {
  return {std::move(name), {std::move(reason)}};
}

/// Ends the instance, and compensates nothing.
inline inner::ShapeOf<inner::Terminate, inner::has_pause> terminate(std::string name,
                                                                    std::string reason) {
  return {std::move(name), {std::move(reason)}};
}

}  // namespace shapes
}  // namespace assent
