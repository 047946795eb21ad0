#pragma once

#include <functional>
#include <optional>
#include <utility>

#include <assent/client/awaiting.h>

/// Ways to run a worker's loops.
namespace assent::client {

void check_concurrency(int count);

/// Each runs `count` copies to their ends, and then throws what the first of them to fail threw.
void on_threads(int count, const std::function<void()>& loop);
Awaitable<> together(int count, std::function<Awaitable<>()> loop);

Awaitable<> sleep_for(Duration delay);

/// Blocks this thread, and runs the coroutine on it.
void run_here(Awaitable<> coroutine);

template <class T>
T run_here(Awaitable<T> coroutine) {
  std::optional<T> result;
  const auto keep = [&]() -> Awaitable<> { result.emplace(co_await std::move(coroutine)); };
  run_here(keep());
  return std::move(result).value();
}

}  // namespace assent::client
