#pragma once

#include <optional>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/intrusive/list_hook.hpp>

#include <assent/errors.h>
#include <assent/io/blocking.h>

/// How coroutines wait for a loop.
namespace assent {

template <class T = void>
using Awaitable = boost::asio::awaitable<T>;

namespace client {

/// A coroutine's wait for something that a loop does. It lives in the coroutine's frame, so that
/// the two threads pass each other nothing but its address.
class Suspension : public boost::intrusive::list_base_hook<> {
 public:
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;

  /// Resumes on the coroutine's own executor. If the coroutine is cancelled meanwhile, or its
  /// context is destroyed, `cancel` is called; the wait still ends only with a result.
  Awaitable<> wait();

 protected:
  Suspension(io::Loop& loop, Task cancel) : loop_{loop}, cancel_{std::move(cancel)} {}
  ~Suspension() = default;

  /// From the moment that this is called, the frame may be gone.
  void resume();

 private:
  using Handler = boost::asio::async_result<boost::asio::use_awaitable_t<>, void()>::handler_type;
  class Registry;

  virtual void run_on_loop() = 0;
  void start(Handler handler);

  io::Loop& loop_;
  Task cancel_;
  Registry* registry_ = nullptr;
  std::optional<Handler> handler_;
};

/// One operation, run on the loop for a coroutine.
template <class T>
class Visit final : public Suspension {
 public:
  Visit(io::Loop& loop, io::Operation<T> operation, Task cancel = nullptr)
      : Suspension{loop, std::move(cancel)}, operation_{std::move(operation)} {}

  Result<T> result() { return std::move(result_).value(); }

 private:
  void run_on_loop() override {
    std::exchange(operation_, nullptr)([this](Result<T> result) {
      result_.emplace(std::move(result));
      resume();
    });
  }

  io::Operation<T> operation_;
  std::optional<Result<T>> result_;
};

/// The value of an operation, or the exception for its failure.
template <class T, class Out = T>
Awaitable<Out> await_value(io::Loop& loop, io::Operation<T> operation) {
  Visit<T> visit{loop, std::move(operation)};
  co_await visit.wait();
  co_return static_cast<Out>(value_or_raise(visit.result()));
}

}  // namespace client
}  // namespace assent
