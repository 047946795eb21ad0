#include "notifications.h"

namespace assent::postgres {
namespace {

/// Native code can save a receiver and put it back, but libpq does not tell it the argument.
thread_local Notifications* watching_here = nullptr;

}  // namespace

const std::array<std::string, 2> Notifications::start_tracing{
    "SET LOCAL trace_notify = on", "SET LOCAL client_min_messages = debug1"};

void Notifications::watch(const Link& link) {
  pass_on_ = PQsetNoticeReceiver(link.get(), on_notice, this);
}

void Notifications::watch_during(const Link& link, absl::FunctionRef<void()> use) {
  watching_here = this;
  PQsetNoticeReceiver(link.get(), on_notice_while_lent, nullptr);
  use();
  // If the code took the messages for itself, that is as if it had turned them off.
  if (PQsetNoticeReceiver(link.get(), on_notice, this) != on_notice_while_lent)
    link.query("SET LOCAL client_min_messages = notice");
}

void Notifications::on_notice(void* self, const PGresult* notice) {
  auto& notifications = *static_cast<Notifications*>(self);
  if (field(notice, PG_DIAG_SOURCE_FUNCTION) == "Async_Notify") {
    notifications.has_any_ = true;
  } else {
    notifications.pass_on_(nullptr, notice);
  }
}

void Notifications::on_notice_while_lent(void* /*unknown*/, const PGresult* notice) {
  if (watching_here != nullptr) on_notice(watching_here, notice);
}

}  // namespace assent::postgres
