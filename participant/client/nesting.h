#pragma once

#include <mutex>

#include <boost/unordered/unordered_flat_set.hpp>

#include <assent/transaction.h>

namespace assent::client {

/// The threads and coroutines that are inside one of a client's atomic scopes.
class Scopes {
 public:
  /// Throws if `caller` is inside a scope.
  void check_outside(const void* caller);

 private:
  friend class Nesting;

  std::mutex mutex_;
  boost::unordered_flat_set<const void*> callers_;
};

/// Marks a caller as inside a scope, until the scope's transaction ends.
class Nesting {
 public:
  /// Throws if the caller is inside one already.
  Nesting(Scopes& scopes, const void* caller, TransactionBase& tx);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { leave(); }

  void leave();

 private:
  Scopes& scopes_;
  const void* caller_;
  TransactionBase& tx_;
};

/// Identifies the calling thread.
const void* this_thread();

/// Identifies the chain of coroutines that awaits it: all that one `co_spawn` started.
Awaitable<const void*> this_coroutine();

}  // namespace assent::client
