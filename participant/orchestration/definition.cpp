#include <set>

#include <assent/client/retry.h>
#include <assent/lease/requests.h>
#include <assent/orchestration/definition.h>
#include <assent/rpc/bounds.h>
#include <assent/rpc/orchestration_messages.h>
#include <assent/text.h>

namespace assent::orchestration {

/// Indexes the shapes, and refuses what the compiler could not: all that depends on a name.
class Definition::Checker {
 public:
  explicit Checker(Definition& definition) : definition_{definition} {}

  void run() {
    check(definition_.top_, {});
    for (const auto& [user, send] : dialogs_used_) {
      const Node* const found = definition_.find(send);
      const auto* const opener = found == nullptr ? nullptr : std::get_if<Send>(&found->details);
      if (opener == nullptr || opener->service.empty())
        refuse(*user, fmt::format("no send named {} begins a dialog", text::quoted(send)));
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
    check(atomic.body, {&node});
    check(atomic.compensation, {});
  }

  void check(const Node& node, const Scope& scope, const Place& place) {
    check_time(node, scope.timeout);
    if (scope.is_transactional) owners_[node.name] = place.scope;
    check(scope.body, {nullptr, &node, place.undoing});
    const Node* const undoing = scope.is_transactional ? &node : place.undoing;
    for (const Handler& handler : scope.handlers)
      check(handler.body, {nullptr, place.scope, undoing});
    check(scope.compensation, {nullptr, nullptr, &node});
  }

  void check(const Node& node, const Step& step, const Place& /*place*/) {
    check_options(node, step.options);
  }

  void check(const Node& node, const Send& send, const Place& /*place*/) {
    if (send.earlier.empty()) require(node, rpc::check_name(send.service));
    require(node, rpc::check_bounds(rpc::Send{.type = send.type}));
    if (!send.earlier.empty()) dialogs_used_.emplace_back(&node, send.earlier);
    sent_in_scope_.insert(send.earlier.empty() ? node.name : send.earlier);
  }

  void check(const Node& node, const Receive& receive, const Place& place) {
    check_time(node, receive.timeout);
    if (receive.key) require(node, rpc::check_event_type(receive.type));
    if (!receive.key) dialogs_used_.emplace_back(&node, receive.send);
    if (place.atomic != nullptr && sent_in_scope_.contains(receive.send))
      refuse(node,
             fmt::format("it waits for the reply to a send of its own atomic scope, {}, which "
                         "sends nothing until it commits",
                         text::quoted(place.atomic->name)));
    check(receive.on_timeout, place);
  }

  void check(const Node& /*node*/, const Decide& decide, const Place& place) {
    check(decide.then, place);
    check(decide.otherwise, place);
  }

  void check(const Node& /*node*/, const Loop& loop, const Place& place) {
    check(loop.body, place);
    // The next round's receive follows this round's send.
    if (place.atomic != nullptr) check_replies(loop.body, place);
  }

  void check_replies(const Block& block, const Place& place) {
    for (const Node& node : block) {
      const auto* const receive = std::get_if<Receive>(&node.details);
      if (receive != nullptr && sent_in_scope_.contains(receive->send))
        check(node, *receive, place);
    }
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
  std::vector<std::pair<const Node*, std::string>> dialogs_used_;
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

const Node* Definition::find(std::string_view shape) const {
  const auto found = by_name_.find(shape);
  return found == by_name_.end() ? nullptr : found->second;
}

}  // namespace assent::orchestration
