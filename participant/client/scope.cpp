// Beginning, joining and atomic scopes, in their blocking and coroutine forms. The decisions are
// made elsewhere, by Opening, RetryPolicy and Attempt; the two forms differ only in how they wait.

#include <thread>

#include <assent/client.h>
#include <assent/client/agent.h>
#include <assent/client/retry.h>
#include <assent/client/together.h>

#include "nesting.h"
#include "opening.h"

namespace assent {
namespace {

using client::Opening;
using client::Terms;

Terms open(io::Loop& loop, Opening& opening) {
  if (const auto terms = opening.at_once()) return *terms;
  return value_or_raise(io::wait_for(loop, opening.on_the_loop()));
}

Awaitable<Terms> open_on_the_loop(io::Loop& loop, Opening& opening) {
  return client::await_value(loop, opening.on_the_loop());
}

}  // namespace

Transaction Client::begin(const ScopeOptions& options) {
  client::check_outside_scope(client::this_thread());
  Opening opening{agent(), options, std::nullopt};
  return {agent_, open(agent().loop(), opening)};
}

Awaitable<AsyncTransaction> Client::async_begin(ScopeOptions options) {
  client::check_outside_scope(co_await client::this_coroutine());
  Opening opening{agent(), options, std::nullopt};
  std::optional<Terms> terms = opening.at_once();
  if (!terms) terms = co_await open_on_the_loop(agent().loop(), opening);
  co_return AsyncTransaction{agent_, *terms};
}

Transaction Client::join(std::string_view token, const JoinOptions& options) {
  Opening opening{agent(), as_scope(options), token};
  return {agent_, open(agent().loop(), opening)};
}

Awaitable<AsyncTransaction> Client::async_join(std::string token, JoinOptions options) {
  Opening opening{agent(), as_scope(options), token};
  const Terms terms = co_await open_on_the_loop(agent().loop(), opening);
  co_return AsyncTransaction{agent_, terms};
}

void Client::retry(absl::FunctionRef<void(Transaction&)> body, const ScopeOptions& options,
                   std::optional<std::string_view> token) {
  io::Loop& loop = agent().loop();
  Opening opening{agent(), options, token};
  client::RetryPolicy policy{options};
  while (true) {
    opening.count_from(policy.deadlocked_since());
    std::optional<Transaction> tx;
    std::exception_ptr failure;
    try {
      tx.emplace(Transaction{agent_, open(loop, opening)});
      const client::Nesting inside{client::this_thread(), *tx};
      body(*tx);
      failure = tx->try_commit();
    } catch (...) {
      failure = std::current_exception();
    }
    if (!failure) return;
    if (tx) tx->abort_for(failure);
    std::this_thread::sleep_for(policy.after(failure, opening.last_began(), loop.now()));
  }
}

Awaitable<> Client::async_retry(std::move_only_function<Awaitable<>(AsyncTransaction&)> body,
                                ScopeOptions options, std::optional<std::string> token) {
  io::Loop& loop = agent().loop();
  const client::Caller caller = co_await client::this_coroutine();
  Opening opening{agent(), options, token};
  client::RetryPolicy policy{options};
  while (true) {
    opening.count_from(policy.deadlocked_since());
    std::optional<AsyncTransaction> tx;
    std::exception_ptr failure;
    try {
      std::optional<Terms> terms = opening.at_once();
      if (!terms) terms = co_await open_on_the_loop(loop, opening);
      tx.emplace(AsyncTransaction{agent_, *terms});
      const client::Nesting inside{caller, *tx};
      co_await body(*tx);
      failure = co_await tx->try_commit();
    } catch (...) {
      failure = std::current_exception();
    }
    if (!failure) co_return;
    if (tx) tx->abort_for(failure);
    co_await client::sleep_for(policy.after(failure, opening.last_began(), loop.now()));
  }
}

}  // namespace assent
