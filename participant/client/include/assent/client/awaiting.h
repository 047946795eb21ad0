#pragma once

#include <type_traits>
#include <utility>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <assent/errors.h>
#include <assent/io/blocking.h>

/// How coroutines wait for a loop.
namespace assent {

template <class T = void>
using Awaitable = boost::asio::awaitable<T>;

namespace client {

/// g++ 12 destroys a lambda twice if it is written inside a co_await expression and captures
/// anything with a destructor. Such a lambda must be given a name first.
template <class Function>
constexpr void check_safe_to_await() {
  static_assert(std::is_lvalue_reference_v<Function> || std::is_trivially_destructible_v<Function>,
                "this lambda captures something with a destructor, which g++ 12 mishandles inside "
                "co_await: store it in a variable and pass that, or capture by reference");
}

/// Runs `operation` on the loop, and resumes the coroutine on its own executor with the result. If
/// the coroutine is cancelled meanwhile, `cancel` is called; the wait still ends only with a result.
template <class T>
Awaitable<Result<T>> await_result(io::Loop& loop, io::Operation<T> operation, Task cancel = nullptr) {
  namespace asio = boost::asio;
  const auto start = [&loop](auto handler, io::Operation<T> operation, Task cancel) {
    if (auto slot = asio::get_associated_cancellation_slot(handler); cancel && slot.is_connected()) {
      slot.assign([cancel = std::move(cancel)](asio::cancellation_type) mutable { cancel(); });
    }
    loop.post([operation = std::move(operation), handler = std::move(handler)]() mutable {
      operation([handler = std::move(handler)](Result<T> result) mutable {
        const auto executor = handler.get_executor();
        asio::post(executor, [handler = std::move(handler), result = std::move(result)]() mutable {
          handler(std::move(result));
        });
      });
    });
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void(Result<T>)>(
      start, asio::use_awaitable, std::move(operation), std::move(cancel));
}

}  // namespace client
}  // namespace assent
