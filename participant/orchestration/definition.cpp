#include <algorithm>
#include <span>

#include <boost/crc.hpp>

#include <assent/client/retry.h>
#include <assent/lease/requests.h>
#include <assent/orchestration/definition.h>
#include <assent/rpc/bounds.h>
#include <assent/rpc/orchestration_messages.h>
#include <assent/text.h>

namespace assent::orchestration {
namespace {

std::int32_t number_for(std::string_view name) {
  boost::crc_32_type sum;
  sum.process_bytes(name.data(), name.size());
  return static_cast<std::int32_t>(sum.checksum());
}

}  // namespace

/// Indexes the shapes, and refuses what the compiler could not: all that depends on a name.
class Definition::Checker {
 public:
  explicit Checker(Definition& definition) : definition_{definition} {}

  void run() {
    check(definition_.top_, {});
    for (const Use& use : dialogs_used_) {
      const auto opener = openers_.find(use.send);
      if (opener == openers_.end())
        refuse(*use.user, fmt::format("no send named {} begins a dialog", text::quoted(use.send)));
      if (use.place.atomic != nullptr && use.place.atomic == opener->second.atomic)
        check_reply(use);
      if (use.place.compensating != opener->second.compensating)
        definition_.recalled_.insert(use.send);
    }
    for (const auto& [user, owner] : compensations_) {
      const std::string& target = std::get<Compensate>(user->details).scope;
      if (!target.empty() && owners_[target] != owner)
        refuse(*user, fmt::format("{} is not a transactional scope directly inside {}",
                                  text::quoted(target), text::quoted(owner->name)));
    }
  }

 private:
  struct Place {
    const Node* atomic = nullptr;
    /// The scope whose body this is in, and the one whose handler or compensation it is in.
    const Node* scope = nullptr;
    const Node* undoing = nullptr;
    /// The nearest scope whose compensation it is in.
    const Node* compensating = nullptr;
  };

  struct Use {
    const Node* user = nullptr;
    std::string send;
    Place place;
  };

  [[noreturn]] void refuse(const Node& node, std::string_view why) const {
    raise(fail(ErrorKind::invalid, "in the orchestration {}, at {}: {}",
               text::quoted(definition_.name()), text::quoted(node.name), why));
  }

  void require(const Node& node, const Result<>& check) const {
    if (!check) refuse(node, check.failure().message);
  }

  void check_time(const Node& node, std::optional<Duration> timeout) const {
    if (timeout)
      require(node,
              rpc::check_span("a timeout", std::chrono::ceil<rpc::milliseconds>(*timeout), {}));
  }

  void check_options(const Node& node, const ScopeOptions& options) const {
    try {
      client::check(options);
    } catch (const Error& error) {
      refuse(node, error.what());
    }
  }

  void check(const std::optional<Block>& block, const Place& place) {
    if (block) check(*block, place);
  }

  void check(const Block& block, const Place& place) {
    for (const Node& node : block) {
      if (!std::holds_alternative<Work>(node.details)) {
        if (node.name.empty() || text::printable(node.name) != node.name)
          refuse(node, "a shape needs a short name that can be printed");
        if (!definition_.by_name_.emplace(node.name, &node).second)
          refuse(node, "two shapes have this name; instances keep their place by name");
        definition_.in_order_.push_back(&node);
        definition_.layout_.push_back(number_for(node.name));
      }
      std::visit([&](const auto& details) { check(node, details, place); }, node.details);
    }
  }

  void check(const Node& /*node*/, const Work& work, const Place& place) {
    if (work.blocking && definition_.blocking_scope_.empty())
      definition_.blocking_scope_ = place.atomic->name;
  }

  void check(const Node& node, const Atomic& atomic, const Place& place) {
    check_options(node, atomic.options);
    owners_[node.name] = place.scope;
    sent_in_scope_.clear();
    check(atomic.body, {.atomic = &node, .compensating = place.compensating});
    check_compensation(node, atomic.compensation, {.compensating = &node});
  }

  void check(const Node& node, const Scope& scope, const Place& place) {
    check_time(node, scope.timeout);
    if (scope.is_transactional) owners_[node.name] = place.scope;
    check(scope.body, {nullptr, &node, place.undoing, place.compensating});
    const Node* const undoing = scope.is_transactional ? &node : place.undoing;
    for (const Handler& handler : scope.handlers)
      check(handler.body, {nullptr, place.scope, undoing, place.compensating});
    check_compensation(node, scope.compensation, {.undoing = &node, .compensating = &node});
  }

  void check_compensation(const Node& node, const std::optional<Block>& block, const Place& place) {
    if (block && &node == &definition_.top_.front())
      refuse(node, "nothing could ever compensate the outermost scope; give it a handler");
    check(block, place);
  }

  void check(const Node& node, const Step& step, const Place& place) {
    if (!step.options) return;
    if (place.atomic != nullptr) refuse(node, "a step in an atomic scope has that scope's options");
    check_options(node, *step.options);
  }

  void check(const Node& node, const Send& send, const Place& place) {
    require(node, rpc::check_bounds(rpc::Send{.type = send.type}));
    if (send.earlier.empty()) {
      require(node, rpc::check_name(send.service));
      openers_[node.name] = place;
    } else {
      dialogs_used_.push_back({&node, send.earlier, place});
      sent_in_scope_.insert(send.earlier);
    }
  }

  void check(const Node& node, const Receive& receive, const Place& place) {
    check_time(node, receive.timeout);
    if (receive.key) {
      require(node, rpc::check_event_type(receive.type));
    } else {
      dialogs_used_.push_back({&node, receive.send, place});
      check_replies_from(dialogs_used_.size() - 1);
    }
    check(receive.on_timeout, place);
  }

  /// Those that follow a send on their dialog, in their own atomic scope.
  void check_replies_from(std::size_t first) const {
    for (const Use& use : std::span{dialogs_used_}.subspan(first)) {
      if (use.place.atomic != nullptr && sent_in_scope_.contains(use.send)) check_reply(use);
    }
  }

  void check_reply(const Use& use) const {
    if (!std::holds_alternative<Receive>(use.user->details)) return;
    refuse(*use.user,
           fmt::format("it waits for the reply to a send of its own atomic scope, {}, which "
                       "sends nothing until it commits",
                       text::quoted(use.place.atomic->name)));
  }

  void check(const Node& /*node*/, const Decide& decide, const Place& place) {
    check(decide.then, place);
    check(decide.otherwise, place);
  }

  void check(const Node& /*node*/, const Loop& loop, const Place& place) {
    const std::size_t first = dialogs_used_.size();
    check(loop.body, place);
    // The next round's receive follows this round's send.
    if (place.atomic != nullptr) check_replies_from(first);
  }

  void check(const Node& /*node*/, const Sequence& sequence, const Place& place) {
    check(sequence.body, place);
  }

  void check(const Node& /*node*/, const Parallel& parallel, const Place& place) {
    check(parallel.branches, place);
  }

  void check(const Node& node, const Acquire& lock, const Place& place) {
    require(node, rpc::check_bounds(lease::request_for("key", "owner", lock.options)));
    check(lock.then, place);
    check(lock.otherwise, place);
  }

  void check(const Node& node, const Compensate& /*compensate*/, const Place& place) {
    if (place.undoing == nullptr)
      refuse(node, "it belongs in a handler or the compensation of a long-running scope");
    compensations_.emplace_back(&node, place.undoing);
  }

  static void check(const Node& /*node*/, const auto& /*details*/, const Place& /*place*/) {}

  Definition& definition_;
  std::vector<Use> dialogs_used_;
  std::map<std::string, Place> openers_;
  std::vector<std::pair<const Node*, const Node*>> compensations_;
  /// Of each transactional scope.
  std::map<std::string, const Node*> owners_;
  std::set<std::string> sent_in_scope_;
};

Definition::Definition(Node root, StateType state, Duration retention)
    : state_{state}, retention_{retention} {
  top_.push_back(std::move(root));
  value_or_raise(rpc::check_orchestration_name(name()));
  value_or_raise(rpc::check_span("the time that ended instances are kept",
                                 std::chrono::ceil<rpc::milliseconds>(retention), {}));
  Checker{*this}.run();
}

const Node* Definition::moved_past(std::string_view present,
                                   const std::vector<std::int32_t>& earlier) const {
  const auto then = std::ranges::find(earlier, number_for(present));
  const auto now = std::ranges::find(layout_, number_for(present));
  if (then == earlier.end() || now == layout_.end()) return nullptr;
  for (auto shape = layout_.begin(); shape != layout_.end(); ++shape) {
    const auto was = std::ranges::find(earlier, *shape);
    if (was != earlier.end() && (was < then) != (shape < now))
      return in_order_[static_cast<std::size_t>(shape - layout_.begin())];
  }
  return nullptr;
}

const Node* Definition::find(std::string_view shape) const {
  const auto found = by_name_.find(shape);
  return found == by_name_.end() ? nullptr : found->second;
}

}  // namespace assent::orchestration
