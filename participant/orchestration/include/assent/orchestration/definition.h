#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <boost/mp11/algorithm.hpp>

#include <assent/dialogs.h>
#include <assent/instances.h>
#include <assent/leases.h>

/// An orchestration as the engine sees it: a tree of shapes, with the type of the state erased.
/// <assent/shapes.h> builds one, and says what each shape does.
namespace assent::orchestration {

/// What a user's function is given.
struct Subject {
  void* state = nullptr;
  std::string_view id;
};

template <class Result, class... Arguments>
using Function = std::function<Result(Subject, Arguments...)>;

struct Node;
using Block = std::vector<Node>;

/// A function inside an atomic scope. It has no name.
struct Work {
  Function<void, Transaction&> blocking;
  Function<Awaitable<>, AsyncTransaction&> awaited;
};

struct Atomic {
  Block body;
  ScopeOptions options;
  std::optional<Block> compensation;
};

struct Handler {
  /// If it matches, it may note the exception in the state.
  Function<bool, const std::exception_ptr&> catches;
  Block body;
};

struct Scope {
  bool is_transactional = false;
  Block body;
  std::vector<Handler> handlers;
  std::optional<Duration> timeout;
  std::optional<Block> compensation;
};

struct Step {
  Function<void> blocking;
  Function<Awaitable<>> awaited;
  std::optional<ScopeOptions> options;
};

/// On a new dialog with a service, or else on the one that an earlier send began.
struct Send {
  std::string service;
  std::string earlier;
  std::string type;
  Function<std::string> body;
};

/// The reply to a send, or else an event of a type.
struct Receive {
  std::string send;
  std::string type;
  Function<std::string> key;
  Function<void, const Message&> take;
  std::optional<Duration> timeout;
  std::optional<Block> on_timeout;
};

struct Delay {
  Function<Duration> span;
};

struct Decide {
  Function<bool> condition;
  Block then;
  std::optional<Block> otherwise;
};

struct Loop {
  Function<bool> condition;
  Block body;
};

struct Sequence {
  Block body;
};

struct Parallel {
  Block branches;
};

struct Acquire {
  Function<std::string> key;
  LeaseOptions options;
  Block then;
  std::optional<Block> otherwise;
};

struct Release {
  Function<std::string> key;
};

struct Start {
  std::string orchestration;
  Function<std::string> id;
  Function<std::string> state;
};

/// All that its scope has completed, or only the runs of one inner scope.
struct Compensate {
  std::string scope;
};

struct Suspend {
  std::string reason;
};

struct Terminate {
  std::string reason;
};

/// Instances store a shape's place in this list, so new kinds go at the end.
using Details =
    std::variant<Work, Atomic, Scope, Step, Send, Receive, Delay, Decide, Loop, Sequence, Parallel,
                 Acquire, Release, Start, Compensate, Suspend, Terminate>;

template <class Kind>
inline constexpr auto kind_of =
    static_cast<std::int32_t>(boost::mp11::mp_find<Details, Kind>::value);

struct Node {
  std::string name;
  Details details;
};

struct StateType {
  std::shared_ptr<void> (*load)(std::string_view text) = nullptr;
  std::string (*save)(const void* state) = nullptr;
};

class Definition {
 public:
  /// Throws `Error` if the shapes do not make sense together.
  Definition(Node root, StateType state, Duration retention);
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;
  ~Definition() = default;

  const std::string& name() const { return top_.front().name; }
  /// Only the outermost scope.
  const Block& top() const { return top_; }
  const StateType& state() const { return state_; }
  Duration retention() const { return retention_; }

  std::vector<OutlineEntry> outline() const;

  /// Null if there is none of that name.
  const Node* find(std::string_view shape) const;

  /// A number for each shape's name, in the order that they are written.
  const std::vector<std::int32_t>& layout() const { return layout_; }

  /// A shape that came before `present` in an earlier layout and now comes after it, or the
  /// reverse.
  const Node* moved_past(std::string_view present, const std::vector<std::int32_t>& earlier) const;

  /// Whether a compensation goes on with the dialog that this send began outside it.
  bool is_recalled(const std::string& send) const { return recalled_.contains(send); }

  /// The first atomic scope that takes a blocking `Transaction`, if any does.
  const std::string& blocking_scope() const { return blocking_scope_; }

 private:
  class Checker;

  Block top_;
  StateType state_;
  Duration retention_;
  std::map<std::string, const Node*, std::less<>> by_name_;
  std::vector<const Node*> in_order_;
  std::vector<std::int32_t> layout_;
  std::set<std::string> recalled_;
  std::string blocking_scope_;
};

}  // namespace assent::orchestration
