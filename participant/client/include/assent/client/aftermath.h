#pragma once

#include <memory>
#include <vector>

#include <assent/result.h>
#include <assent/types.h>
#include <assent/volatile_participant.h>

namespace assent::client {

/// What a process must do in its own memory once a transaction's outcome is known.
struct Aftermath {
  std::vector<std::shared_ptr<VolatileParticipant>> participants;
  std::vector<Task> restorers;
  std::vector<Task> actions;

  /// Collects the participants' votes.
  Result<> prepare();

  /// The outcome stands whatever these do, so what they throw is logged and goes no further.
  void apply(const TxId& tx, Outcome outcome);
};

}  // namespace assent::client
