#pragma once

#include <exception>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <assent/conversations.h>
#include <assent/orchestration/definition.h>

#include "progress.h"

namespace assent::orchestration {

/// What a turn that did not commit leaves for the next, which the same worker takes at once.
struct Setback {
  /// The shape needs a transaction that was begun with these.
  using Options = ScopeOptions;
  /// The shape is an atomic scope, and this receive of its found nothing.
  using Blocked = Frame;

  std::string group;
  /// Of the record. If that has changed, the rest no longer applies.
  std::int64_t version = 0;
  /// Empty if no shape was to blame.
  std::string shape;
  std::variant<std::exception_ptr, Options, Blocked> cause;
  Time began{};
};

/// One transaction in the life of an instance. It takes the instance as far as it can go with one
/// action: an atomic scope, a step, a send, a receive, a start, a lock or an unlock.
///
/// If the action fails, the transaction aborts, and all that the turn did is gone. The next turn
/// comes to the same shape, and instead of the action, acts on the setback.
class Turn {
 public:
  /// `options` are those that `instance.tx` was begun with.
  Turn(const Definition& definition, Locked instance, const ScopeOptions& options, Time clock,
       const Setback* setback);

  /// All but the commit.
  Awaitable<> take(std::vector<Message> messages);

  /// For an exception from that, or from the commit.
  Setback setback_for(const std::exception_ptr& thrown) const;

 private:
  /// What a shape works with.
  struct Place {
    void* state = nullptr;
    /// Where scopes that complete are noted, if anything could compensate them.
    std::vector<Completion>* completed = nullptr;
    /// What a compensate shape undoes.
    std::vector<Completion>* undoable = nullptr;
    /// That of the atomic scope around it, if any.
    const Frame* atomic = nullptr;
    /// In a compensation, the serial of the completion.
    std::int64_t as_of = std::numeric_limits<std::int64_t>::max();
  };

  /// Thrown past all handlers, to stop the instance.
  struct Halt {
    InstanceStatus status = InstanceStatus::suspended;
    std::string reason;
  };

  /// Thrown by an action that cannot be done in this transaction, through no one's fault.
  struct Interruption {
    decltype(Setback::cause) cause;
  };

  /// Phases of a shape with two blocks.
  static constexpr std::int32_t first_branch = 1;
  static constexpr std::int32_t second_branch = 2;

  /// Whether a shape has finished. If not, it has said when to come back, unless a message will.
  using Done = Awaitable<bool>;

  // turn.cpp
  Awaitable<> sort(std::vector<Message> messages);
  Awaitable<> advance();
  void halt(InstanceStatus status, const std::string& reason);
  void take_up();
  void put_down();
  Time now() const;
  bool has_come(Time time);
  bool come_back_at_once();
  bool defer();
  void note(std::string_view what, const Node& node, std::string_view more = "");
  Subject subject(const Place& place) const { return {place.state, instance_.id}; }

  // flow.cpp
  Done run(const Block& block, std::vector<Frame>& at, Place place);
  Done run(const Node& node, Frame& frame, Place place);
  static Frame frame_for(const Node& node);
  static Block::const_iterator find(const Block& block, const Frame& frame);
  [[noreturn]] static void missing(std::string_view shape);
  Done run(const Node& node, const Sequence& sequence, Frame& frame, Place place);
  Done run(const Node& node, const Decide& decide, Frame& frame, Place place);
  Done run(const Node& node, const Loop& loop, Frame& frame, Place place);
  Done run(const Node& node, const Parallel& parallel, Frame& frame, Place place);
  Done run(const Node& node, const Delay& delay, Frame& frame, Place place);
  static Done run(const Node& node, const Suspend& suspend, Frame& frame, Place place);
  static Done run(const Node& node, const Terminate& terminate, Frame& frame, Place place);
  static const Block& no_shapes();
  Done run_branch(const Block& first, const std::optional<Block>& second, Frame& frame,
                  Place place);

  // scopes.cpp
  Done run(const Node& node, const Atomic& atomic, Frame& frame, Place place);
  Done run(const Node& node, const Scope& scope, Frame& frame, Place place);
  Done run(const Node& node, const Compensate& compensate, Frame& frame, Place place);
  Done run_body(const Node& node, const Scope& scope, Frame& frame, Place place);
  void handle(const Node& node, const Scope& scope, Frame& frame, const Place& place);
  Done is_unblocked(Frame& frame, Place place);
  void complete(const Node& node, const Place& place, std::vector<Completion> inner);
  Done undo(Completion& completion);
  Done undo(std::vector<Completion>& completed, std::string_view only);

  // actions.cpp
  bool may_act(const Node& node, Frame& frame, const Place& place,
               const ScopeOptions& options = {});
  void absorb(const Node& node, Frame& frame, const ScopeOptions& options);
  bool acted(const Node& node, Frame& frame, const Place& place, std::string_view what);
  Done run(const Node& node, const Work& work, Frame& frame, Place place);
  Done run(const Node& node, const Step& step, Frame& frame, Place place);
  Done run(const Node& node, const Acquire& lock, Frame& frame, Place place);
  Done run(const Node& node, const Release& unlock, Frame& frame, Place place);
  Done run(const Node& node, const Start& start, Frame& frame, Place place);

  // messages.cpp
  Done run(const Node& node, const Send& send, Frame& frame, Place place);
  Done run(const Node& node, const Receive& receive, Frame& frame, Place place);
  /// With `peek_past`, it takes nothing.
  Awaitable<std::optional<Message>> next_message(const Receive& receive, const Frame& frame,
                                                 Place place,
                                                 std::optional<std::int32_t> peek_past);
  bool has_timed_out(const Receive& receive, Frame& frame, const Place& place);
  Awaitable<> begin_dialog(const Node& node, const Send& send);
  Exchange& exchange_of(const std::string& send, const Place& place);

  const Definition& definition_;
  Locked instance_;
  Conversations conversations_{instance_.client};
  io::Loop& loop_;
  ScopeOptions options_;
  Time began_;
  Instant began_here_;
  std::int64_t version_;
  /// Null once it has been acted on.
  const Setback* setback_;

  /// The instance's, and then any that compensations see. A transaction may refer to them until it
  /// ends.
  std::vector<std::shared_ptr<void>> states_;
  Progress progress_;
  std::optional<Time> next_turn_;
  /// How many runs of a shape have failed, if that is why it stops.
  int failed_runs_ = 0;
  /// How many messages it has taken, by dialog or by type and key.
  std::map<std::string, std::int32_t> taken_;
  /// The shape whose action this turn is, or is trying to be.
  const Node* actor_ = nullptr;
  /// While this is set, an exception must abort the transaction, and no handler may see it yet.
  bool is_acting_ = false;
  bool has_acted_ = false;
  /// A condition has been asked. That is committed before any action, since it may answer otherwise
  /// if it is asked again.
  bool has_decided_ = false;
  /// It has the lock on a mailbox that was empty, which no publisher should wait long for.
  bool has_polled_ = false;
  /// How many shapes have had to leave their action for the next turn.
  int deferrals_ = 0;
};

}  // namespace assent::orchestration
