#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <variant>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <fmt/core.h>

namespace assent {

/// The IDL says what each kind means.
enum class ErrorKind : std::uint8_t {
  aborted,
  deadlock,
  timeout,
  unavailable,
  overloaded,
  invalid,
  denied,
  unknown_outcome,
  heuristic,
  lease_lost,
};
BOOST_DESCRIBE_ENUM(ErrorKind, aborted, deadlock, timeout, unavailable, overloaded, invalid, denied,
                    unknown_outcome, heuristic, lease_lost)

/// An error as a value. It becomes an exception only where it reaches a user's code.
struct Failure {
  ErrorKind kind = ErrorKind::aborted;
  std::string message;
};
BOOST_DESCRIBE_STRUCT(Failure, (), (kind, message))

template <class... Args>
Failure fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return {kind, fmt::format(format, std::forward<Args>(args)...)};
}

/// The value of an operation that has none.
using Nothing = std::monostate;

template <class T = Nothing>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_{std::in_place_index<0>, std::move(value)} {}
  Result(Failure failure) : state_{std::in_place_index<1>, std::move(failure)} {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const Failure& failure() const { return std::get<1>(state_); }

 private:
  std::variant<T, Failure> state_;
};

using Task = std::move_only_function<void()>;

/// Called once, possibly before the function that was given it returns.
template <class T = Nothing>
using Callback = std::move_only_function<void(Result<T>)>;

}  // namespace assent
