#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <assent/check/history.h>
#include <assent/client/attempt.h>

/// The `conversation` workload's transactions, for both kinds of run. They work on the attempt's
/// loop.
///
/// A sender's group counts in its state what it has sent on its dialog, and numbers its messages
/// so. A receiver's group keeps the last number that it has had.
namespace assent::sim::correspondence {

inline constexpr const char* senders = "out";
inline constexpr const char* receivers = "in";

struct Choices {
  std::string group;
  int messages = 1;
  /// The sender ends its dialog, and the group's next sender begins another.
  bool ends = false;
  Duration wait{};
  /// A store to write to as well, if any.
  std::string store;
  /// A sabotage: the receiver drops the first message.
  bool skips = false;
};

/// Each yields what it did, if the attempt commits. A receiver that found nothing does not
/// `receive`.
void send(const std::shared_ptr<client::Attempt>& attempt, const Choices& choices,
          Callback<check::Turn> done);
void receive(const std::shared_ptr<client::Attempt>& attempt, const Choices& choices,
             Callback<check::Turn> done);

}  // namespace assent::sim::correspondence
