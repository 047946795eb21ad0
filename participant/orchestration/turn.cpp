// The two ends of a turn: from the record to the shapes, and back.

#include "turn.h"

#include <algorithm>

#include <boost/describe/enum_to_string.hpp>

#include <assent/client/agent.h>
#include <assent/logging.h>
#include <assent/rpc/codec.h>
#include <assent/text.h>

namespace assent::orchestration {
namespace {

using FrameVisitor = absl::FunctionRef<void(Frame&)>;

/// From the outside inwards, and into compensations.
void for_each_frame(std::vector<Frame>& frames, FrameVisitor visit);

void for_each_frame(std::vector<Completion>& completed, FrameVisitor visit) {
  for (Completion& completion : completed) {
    for_each_frame(completion.undoing, visit);
    for_each_frame(completion.inner, visit);
  }
}

void for_each_frame(std::vector<Frame>& frames, FrameVisitor visit) {
  for (Frame& frame : frames) {
    visit(frame);
    for_each_frame(frame.children, visit);
    for_each_frame(frame.completed, visit);
  }
}

}  // namespace

Turn::Turn(const Definition& definition, Locked instance, const ScopeOptions& options, Time clock,
           const Setback* setback)
    : definition_{definition},
      instance_{std::move(instance)},
      loop_{instance_.client.agent().loop()},
      options_{options},
      began_{clock},
      began_here_{loop_.now()},
      version_{instance_.record.version},
      setback_{setback != nullptr && setback->version == version_ && !setback->shape.empty()
                   ? setback
                   : nullptr} {}

Awaitable<> Turn::take(std::vector<Message> messages) {
  Record& record = instance_.record;
  record.retention = std::chrono::ceil<std::chrono::milliseconds>(definition_.retention());
  co_await sort(std::move(messages));
  if (record.instance.status == InstanceStatus::running) co_await advance();

  std::optional<Duration> delay;
  if (next_turn_ && record.instance.status == InstanceStatus::running)
    delay = std::clamp<Duration>(*next_turn_ - now(), {}, limits::dialog_time);
  co_await instance_.save(delay, limits::instance_bytes);
}

/// They are kept with the instance until a receive wants them.
Awaitable<> Turn::sort(std::vector<Message> messages) {
  std::vector<Exchange>& exchanges = instance_.record.exchanges;
  for (Message& message : messages) {
    const auto exchange = std::ranges::find(exchanges, message.dialog, &Exchange::dialog);
    if (exchange == exchanges.end()) continue;
    const bool is_last =
        exchange->unread.emplace_back(std::move(message)).kind != MessageKind::data;
    if (is_last) co_await instance_.hang_up(*exchange);
  }
}

Awaitable<> Turn::advance() {
  Record& record = instance_.record;
  try {
    states_.push_back(definition_.state().load(record.instance.state));
  } catch (const std::exception& error) {
    co_return halt(InstanceStatus::suspended,
                   fmt::format("its state does not fit the worker's code: {}", error.what()));
  }
  if (!record.progress.empty()) progress_ = value_or_raise(rpc::decode<Progress>(record.progress));

  try {
    take_up();
    const Place place{states_.front().get()};
    if (co_await run(definition_.top(), progress_.top, place)) halt(InstanceStatus::finished, "");
  } catch (const Halt& stop) {
    halt(stop.status, stop.reason);
  } catch (...) {
    if (is_acting_) throw;
    halt(InstanceStatus::suspended, "no handler caught: " + message_of(std::current_exception()));
  }

  put_down();
}

/// Allows for a suspension, or a deployment, since the last turn.
void Turn::take_up() {
  if (const std::optional<Time> since = std::exchange(progress_.suspended_at, std::nullopt)) {
    for_each_frame(progress_.top, [&](Frame& frame) {
      if (frame.kind == kind_of<Scope> && frame.deadline) *frame.deadline += now() - *since;
    });
  }
  if (progress_.layout == definition_.layout()) return;
  for_each_frame(progress_.top, [&](const Frame& frame) {
    const Node* const moved = definition_.moved_past(frame.shape, progress_.layout);
    if (moved == nullptr) return;
    throw Halt{.reason =
                   fmt::format("it is at \"{}\", and the worker's code has moved \"{}\" past that, "
                               "so it would be skipped or run twice",
                               frame.shape, moved->name)};
  });
  progress_.layout = definition_.layout();
}

void Turn::put_down() {
  Instance& instance = instance_.record.instance;
  instance.state = definition_.state().save(states_.front().get());
  instance.position.clear();
  instance.attempts = failed_runs_;
  for_each_frame(progress_.top, [&](const Frame& frame) {
    instance.position.push_back(frame.shape);
    if (frame.failures) instance.attempts = std::max(instance.attempts, frame.failures->retries);
  });
  if (instance.status == InstanceStatus::suspended) progress_.suspended_at = now();
  instance_.record.progress = rpc::encode(progress_);
}

void Turn::halt(InstanceStatus status, const std::string& reason) {
  Instance& instance = instance_.record.instance;
  instance.status = status;
  instance.reason = text::printable(reason);
  const char* const word = boost::describe::enum_to_string(status, "");
  instance_.record.note(loop_,
                        reason.empty() ? word : fmt::format("{}: {}", word, instance.reason));
  if (status != InstanceStatus::suspended) return;
  instance_.tx.after_commit([name = definition_.name(), id = instance_.id, why = instance.reason] {
    logging::warn("the instance {} of \"{}\" is suspended: {}", text::quoted(id), name, why);
  });
}

Setback Turn::setback_for(const std::exception_ptr& thrown) const {
  Setback setback{group_of(instance_.id), version_, actor_ == nullptr ? "" : actor_->name, thrown,
                  began_};
  try {
    std::rethrow_exception(thrown);
  } catch (const Interruption& interruption) {
    setback.cause = interruption.cause;
  } catch (...) {
    return setback;
  }
  return setback;
}

/// It is never ahead of the server's clock.
Time Turn::now() const {
  return began_ + std::chrono::floor<Time>(loop_.now() - began_here_);
}

bool Turn::has_come(Time time) {
  if (time <= now()) return true;
  next_turn_ = std::min(time, next_turn_.value_or(time));
  return false;
}

/// Returns false, for a shape that has not finished.
bool Turn::come_back_at_once() {
  next_turn_ = began_;
  return false;
}

/// The same for one that could have acted.
bool Turn::defer() {
  ++deferrals_;
  return come_back_at_once();
}

void Turn::note(std::string_view what, const Node& node, std::string_view more) {
  constexpr std::size_t longest = 300;
  std::string entry = fmt::format("{} \"{}\"", what, node.name);
  if (!more.empty()) entry += ": " + text::printable(more.substr(0, longest));
  instance_.record.note(loop_, std::move(entry));
}

}  // namespace assent::orchestration
