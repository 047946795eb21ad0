#pragma once

#include <assent/transaction.h>

namespace assent::client {

/// A thread, or a chain of coroutines: all that one `co_spawn` started.
using Caller = const void*;

Caller this_thread();
Awaitable<Caller> this_coroutine();

/// Throws if `caller` is inside an atomic scope, of any client.
void check_outside_scope(Caller caller);

/// Marks a caller as inside a scope, until the scope's transaction ends.
class Nesting {
 public:
  /// Throws if the caller is inside one already.
  Nesting(Caller caller, TransactionBase& tx);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { leave(); }

  void leave();

 private:
  Caller caller_;
  TransactionBase& tx_;
};

}  // namespace assent::client
