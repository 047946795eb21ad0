#pragma once

#include <array>
#include <string>
#include <utility>

#include <absl/functional/function_ref.h>

#include "link.h"

namespace assent::postgres {

/// A NOTIFY is sent by COMMIT, so a branch that has one pending cannot end as a reader's does. But
/// it takes no number, and no query shows it. PostgreSQL only traces it, in a debugging message.
class Notifications {
 public:
  /// Turn those messages on, until the transaction ends.
  static const std::array<std::string, 2> start_tracing;
  /// A condition in SQL: the application has not turned them off again.
  static constexpr const char* is_tracing =
      "pg_catalog.current_setting('client_min_messages') = 'debug1'";

  /// The link must be closed before this is destroyed.
  void watch(const Link& link);

  /// Goes on watching while `use` runs native code, on this thread.
  void watch_during(const Link& link, absl::FunctionRef<void()> use);

  /// Whether there have been any since the last call.
  bool take() { return std::exchange(has_any_, false); }

 private:
  static void on_notice(void* self, const PGresult* notice);
  static void on_notice_while_lent(void* unknown, const PGresult* notice);

  PQnoticeReceiver pass_on_ = nullptr;
  bool has_any_ = false;
};

}  // namespace assent::postgres
