#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include <boost/callable_traits/args.hpp>

#include <assent/orchestration/definition.h>

/// The types that <assent/shapes.h> builds with. Each says what state its functions take and what
/// it contains, so that the compiler can refuse a wrong orchestration.
namespace assent::orchestration {

enum Contents : std::uint8_t {
  plain = 0,
  has_transaction = 1,
  has_handler = 2,
  /// Something that ends a transaction, or outlasts one.
  has_pause = 4,
};

template <class First, class Second>
struct Common {
  static_assert(std::is_void_v<First> || std::is_void_v<Second> || std::is_same_v<First, Second>,
                "all of an orchestration's functions must take the same state");
  using type = std::conditional_t<std::is_void_v<First>, Second, First>;
};

template <class Function, std::size_t index>
using Parameter =
    std::remove_cvref_t<std::tuple_element_t<index, boost::callable_traits::args_t<Function>>>;

template <class Function>
concept TakesTransaction = std::derived_from<Parameter<Function, 0>, TransactionBase>;

/// What is known of a shape, or of a function that may stand among shapes.
template <class Item>
struct About {
  using State = Parameter<Item, TakesTransaction<Item> ? 1 : 0>;
  static constexpr unsigned contents = plain;
  static constexpr bool is_shape = false;
};

template <class StateOf, unsigned contents_of, class Kind>
struct Shape;

template <class StateOf, unsigned contents_of, class Kind>
struct About<Shape<StateOf, contents_of, Kind>> {
  using State = StateOf;
  static constexpr unsigned contents = contents_of;
  static constexpr bool is_shape = true;
};

template <class... States>
struct Shared : std::type_identity<void> {};
template <class First, class... Rest>
struct Shared<First, Rest...> : Common<First, typename Shared<Rest...>::type> {};

template <class... Items>
// NOLINTNEXTLINE(misc-redundant-expression): two items may well be alike.
inline constexpr unsigned contents_in = (0U | ... | About<Items>::contents);

/// A shape of some kind that is made of `Items`.
template <class Kind, unsigned own, class... Items>
using ShapeOf = Shape<typename Shared<typename About<Items>::State...>::type,
                      own | contents_in<Items...>, Kind>;

/// The same function, for a `Subject`. The transaction comes before the state and anything else
/// after it, and last may come the instance's id.
template <class Function>
auto erased(Function function) {
  using State = typename About<Function>::State;
  return [function = std::move(function)](Subject subject, auto&... more) -> decltype(auto) {
    const auto call = [&](auto&... arguments) -> decltype(auto) {
      if constexpr (std::invocable<const Function&, decltype(arguments)...>) {
        return function(arguments...);
      } else {
        return function(arguments..., subject.id);
      }
    };
    State& state = *static_cast<State*>(subject.state);
    if constexpr (TakesTransaction<Function>) {
      return call(more..., state);
    } else {
      return call(state, more...);
    }
  };
}

template <class Item>
Node node_of(Item item) {
  if constexpr (About<Item>::is_shape) {
    return {std::move(item.name), std::move(item.details)};
  } else if constexpr (std::is_same_v<Parameter<Item, 0>, AsyncTransaction>) {
    return {"", Work{.awaited = erased(std::move(item))}};
  } else {
    static_assert(std::is_same_v<Parameter<Item, 0>, Transaction>,
                  "a function in an atomic scope takes the transaction and then the state");
    return {"", Work{.blocking = erased(std::move(item))}};
  }
}

template <class... Items>
Block block_with_functions(Items... items) {
  Block block;
  (block.push_back(node_of(std::move(items))), ...);
  return block;
}

template <class... Items>
Block block_of(Items... items) {
  static_assert((About<Items>::is_shape && ...),
                "a function must be inside a shape: use step(name, f) or atomic(name, f)");
  return block_with_functions(std::move(items)...);
}

template <class StateOf, unsigned contents_of, class Kind>
struct [[nodiscard]] Shape {
  std::string name;
  Kind details;

  /// For an atomic scope or a step: its isolation, timeout and retries.
  Shape options(const ScopeOptions& given) && {
    details.options = given;
    return std::move(*this);
  }

  /// What undoes a transactional scope: some shapes, or one function, which is an atomic scope.
  /// They see the state as it was when the scope completed.
  template <class... Items>
  auto compensation(Items... items) && {
    static_assert((contents_of & has_transaction) != 0 && !std::is_same_v<Kind, Sequence>,
                  "only a transactional scope has a compensation");
    if constexpr ((About<Items>::is_shape && ...)) {
      details.compensation = block_of(std::move(items)...);
    } else {
      details.compensation.emplace().push_back(
          {"undo " + name, Atomic{block_with_functions(std::move(items)...)}});
    }
    return with<plain, Items...>();
  }

  /// A handler for exceptions from the scope's body. Before its shapes may come a function of the
  /// state and the exception.
  template <class Exception, class First, class... Items>
  auto on(First first, Items... items) && {
    static_assert(!std::is_same_v<Kind, Atomic>,
                  "an atomic scope cannot have an exception handler: give it to a scope around it");
    static_assert(is_transactional() || (contents_in<First, Items...> & has_transaction) == 0,
                  "a transactional scope needs a long_running scope around it");
    if constexpr (About<First>::is_shape) {
      details.handlers.push_back({catcher<Exception>([](Subject, const Exception&) {}),
                                  block_of(std::move(first), std::move(items)...)});
    } else {
      details.handlers.push_back(
          {catcher<Exception>(erased(std::move(first))), block_of(std::move(items)...)});
    }
    return with<has_handler, First, Items...>();
  }

  /// A scope's body then gets a `TimeoutException`. So does a receive, unless shapes are given to
  /// run.
  template <class... Items>
  auto timeout(Duration span, Items... items) && {
    details.timeout = span;
    if constexpr (sizeof...(Items) > 0) details.on_timeout = block_of(std::move(items)...);
    return with<plain, Items...>();
  }

  /// The branches of a decision or a lock.
  template <class... Items>
  auto then(Items... items) && {
    details.then = block_of(std::move(items)...);
    return with<plain, Items...>();
  }

  template <class... Items>
  auto otherwise(Items... items) && {
    details.otherwise = block_of(std::move(items)...);
    return with<plain, Items...>();
  }

 private:
  static constexpr bool is_transactional() { return (contents_of & has_transaction) != 0; }

  template <unsigned more, class... Items>
  ShapeOf<Kind, more, Shape, Items...> with() {
    return {std::move(name), std::move(details)};
  }

  template <class Exception>
  static auto catcher(Function<void, const Exception&> note) {
    return [note = std::move(note)](Subject subject, const std::exception_ptr& thrown) {
      try {
        std::rethrow_exception(thrown);
      } catch (const Exception& exception) {
        note(subject, exception);
        return true;
      } catch (...) {
        return false;
      }
    };
  }
};

}  // namespace assent::orchestration
