#pragma once

#include <libpq-events.h>
#include <optional>

#include "link.h"

namespace assent::postgres {

/// Lends a connection, inside a transaction, to code that might try to end that transaction.
class Lender {
 public:
  /// The link must be closed before this is destroyed.
  void watch(const Link& link);

  /// Blocks. Returns whether the code was seen to write, and throws `StatementError` unless the
  /// same transaction is still open and sound.
  bool lend(const Link& link, sql::Connection::Borrower& borrower);

 private:
  static int on_event(PGEventId event, void* details, void* self);

  bool is_lent_ = false;
  bool has_written_ = false;
  std::optional<sql::StatementError> error_;
};

}  // namespace assent::postgres
