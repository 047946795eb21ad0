#include <future>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include <assent/client/together.h>

namespace assent::client {

void check_concurrency(int count) {
  if (count < 1) raise({ErrorKind::invalid, "a worker's concurrency must be 1 or more"});
}

void on_threads(int count, const std::function<void()>& loop) {
  std::vector<std::future<void>> threads(static_cast<std::size_t>(count));
  for (std::future<void>& thread : threads) thread = std::async(std::launch::async, loop);
  for (std::future<void>& thread : threads) thread.get();
}

Awaitable<> together(int count, std::function<Awaitable<>()> loop) {
  namespace asio = boost::asio;
  const auto executor = co_await asio::this_coro::executor;
  std::vector<decltype(co_spawn(executor, loop(), asio::deferred))> copies;
  copies.reserve(static_cast<std::size_t>(count));
  while (std::ssize(copies) < count) copies.push_back(co_spawn(executor, loop(), asio::deferred));
  auto all = asio::experimental::make_parallel_group(std::move(copies))
                 .async_wait(asio::experimental::wait_for_all{}, asio::use_awaitable);
  const auto [order, thrown] = co_await std::move(all);
  for (const std::size_t index : order) {
    if (thrown[index]) std::rethrow_exception(thrown[index]);
  }
}

Awaitable<> sleep_for(Duration delay) {
  boost::asio::steady_timer timer{co_await boost::asio::this_coro::executor, delay};
  co_await timer.async_wait(boost::asio::use_awaitable);
}

void run_here(Awaitable<> coroutine) {
  boost::asio::io_context context{1};
  co_spawn(context, std::move(coroutine), [](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
  });
  context.run();
}

}  // namespace assent::client
