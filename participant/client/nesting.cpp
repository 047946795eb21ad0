#include "nesting.h"

namespace assent::client {
namespace {

[[noreturn]] void refuse() {
  raise({ErrorKind::invalid,
         "atomic scopes do not nest: pass the scope's transaction to the inner code instead"});
}

}  // namespace

void Scopes::check_outside(const void* caller) {
  const std::lock_guard lock{mutex_};
  if (callers_.contains(caller)) refuse();
}

Nesting::Nesting(Scopes& scopes, const void* caller, TransactionBase& tx)
    : scopes_{scopes}, caller_{caller}, tx_{tx} {
  const std::lock_guard lock{scopes_.mutex_};
  if (!scopes_.callers_.insert(caller).second) {
    // To join is to go on with a transaction, not to start one inside it.
    if (!tx.terms_.joined) refuse();
    caller_ = nullptr;
  }
  tx_.scope_ = this;
}

void Nesting::leave() {
  if (std::exchange(tx_.scope_, nullptr) == nullptr) return;
  const std::lock_guard lock{scopes_.mutex_};
  scopes_.callers_.erase(caller_);
}

const void* this_thread() {
  thread_local const char marker{};
  return &marker;
}

Awaitable<const void*> this_coroutine() {
  namespace asio = boost::asio;
  return asio::async_initiate<const asio::use_awaitable_t<>&, void(const void*)>(
      [](auto handler) { handler(static_cast<const void*>(handler.entry_point())); },
      asio::use_awaitable);
}

}  // namespace assent::client
