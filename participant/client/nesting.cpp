#include "nesting.h"

#include <mutex>

#include <boost/unordered/unordered_flat_set.hpp>

namespace assent::client {
namespace {

struct Scopes {
  std::mutex mutex;
  boost::unordered_flat_set<Caller> callers;
};

Scopes& scopes() {
  static auto* const instance = new Scopes;  // Never destroyed, for a scope in a static destructor.
  return *instance;
}

[[noreturn]] void refuse_nesting() {
  raise({ErrorKind::invalid,
         "atomic scopes do not nest: pass the scope's transaction to the inner code instead"});
}

}  // namespace

Caller this_thread() {
  thread_local const char marker{};
  return &marker;
}

Awaitable<Caller> this_coroutine() {
  namespace asio = boost::asio;
  return asio::async_initiate<const asio::use_awaitable_t<>&, void(Caller)>(
      [](auto handler) { handler(Caller{handler.entry_point()}); }, asio::use_awaitable);
}

void check_outside_scope(Caller caller) {
  const std::lock_guard lock{scopes().mutex};
  if (scopes().callers.contains(caller)) refuse_nesting();
}

Nesting::Nesting(Caller caller, TransactionBase& tx) : caller_{caller}, tx_{tx} {
  const std::lock_guard lock{scopes().mutex};
  if (!scopes().callers.insert(caller).second) {
    // To join is to go on with a transaction, not to start one inside it.
    if (!tx.terms_.joined) refuse_nesting();
    caller_ = nullptr;
  }
  tx_.scope_ = this;
}

void Nesting::leave() {
  if (std::exchange(tx_.scope_, nullptr) == nullptr) return;
  const std::lock_guard lock{scopes().mutex};
  scopes().callers.erase(caller_);
}

}  // namespace assent::client
