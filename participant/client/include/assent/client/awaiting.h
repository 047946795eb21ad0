#pragma once

#include <optional>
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

/// One operation, run on the loop for a coroutine. It lives in the coroutine's frame, so that the
/// two threads pass each other nothing but its address.
template <class T>
class Visit {
 public:
  Visit(io::Loop& loop, io::Operation<T> operation)
      : loop_{loop}, operation_{std::move(operation)} {}

  /// Resumes on the coroutine's own executor. If the coroutine is cancelled meanwhile, `cancel` is
  /// called; the wait still ends only with a result.
  Awaitable<> wait(Task cancel = nullptr) {
    cancel_ = std::move(cancel);
    return boost::asio::async_initiate<const boost::asio::use_awaitable_t<>&, void()>(
        [this](Handler handler) { start(std::move(handler)); }, boost::asio::use_awaitable);
  }

  Result<T> result() { return std::move(result_).value(); }

 private:
  using Handler = boost::asio::async_result<boost::asio::use_awaitable_t<>, void()>::handler_type;

  void start(Handler handler) {
    auto slot = boost::asio::get_associated_cancellation_slot(handler);
    if (cancel_ && slot.is_connected())
      slot.assign([this](boost::asio::cancellation_type) { cancel_(); });
    executor_ = handler.get_executor();
    handler_.emplace(std::move(handler));
    loop_.post([this] {
      // Moved out of the frame, which may be gone from the moment that the coroutine is resumed.
      std::exchange(operation_, nullptr)([this](Result<T> result) { finish(std::move(result)); });
    });
  }

  void finish(Result<T> result) {
    result_.emplace(std::move(result));
    const boost::asio::any_io_executor executor = std::move(executor_);
    boost::asio::post(executor, [handler = std::move(handler_).value()]() mutable { handler(); });
  }

  io::Loop& loop_;
  io::Operation<T> operation_;
  Task cancel_;
  boost::asio::any_io_executor executor_;
  std::optional<Handler> handler_;
  std::optional<Result<T>> result_;
};

/// The value of an operation, or the exception for its failure.
template <class T>
Awaitable<T> await_value(io::Loop& loop, io::Operation<T> operation) {
  Visit<T> visit{loop, std::move(operation)};
  co_await visit.wait();
  co_return value_or_raise(visit.result());
}

}  // namespace client
}  // namespace assent
