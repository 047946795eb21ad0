#pragma once

#include <assent/rpc/link.h>

namespace assent::client {

/// Tells the coordinator of transactions that were turned away as overloaded, with one message for
/// all those of a turn. A call for each would take the time that refusing them was meant to save.
class Refusals {
 public:
  Refusals(io::Loop& loop, rpc::Link& coordinator);

  void add(rpc::Refusal refusal, const Failure& cause);

  /// Now, and not at the end of the turn.
  void send();

 private:
  rpc::Link& coordinator_;
  rpc::AbortRefused unsent_;
  io::Timer turn_;
};

}  // namespace assent::client
