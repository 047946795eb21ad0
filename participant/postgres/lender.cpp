#include "lender.h"

namespace assent::postgres {
namespace {

/// A held cursor is run to its end by COMMIT, and refused by PREPARE TRANSACTION. So while this one
/// is open, both fail. It is also gone if the transaction is not the one that it was.
constexpr const char* forbid_commit =
    "DECLARE assent_guard CURSOR WITH HOLD FOR SELECT ('COMMIT would split the transaction, which "
    "Assent ends itself' || substr(random()::text, 1, 0))::int";
constexpr const char* allow_commit = "CLOSE assent_guard";

}  // namespace

void Lender::watch(const Link& link) {
  PQregisterEventProc(link.get(), on_event, "assent", this);
}

bool Lender::lend(const Link& link, sql::Connection::Borrower& borrower) {
  link.query(forbid_commit);
  PQsetnonblocking(link.get(), 0);
  *this = {};
  is_lent_ = true;
  borrower(link.get());
  is_lent_ = false;
  PQsetnonblocking(link.get(), 1);

  if (PQtransactionStatus(link.get()) == PQTRANS_INTRANS &&
      PQpipelineStatus(link.get()) == PQ_PIPELINE_OFF) {
    link.query(allow_commit);
    return has_written_;
  }
  if (error_) throw sql::StatementError{*error_};
  if (PQstatus(link.get()) != CONNECTION_OK)
    sql::refuse({ErrorKind::unavailable, "the connection was lost"});
  sql::refuse(
      {ErrorKind::invalid, "native code ended the transaction, or left a statement unfinished"});
}

/// Sees what the code is answered, so that a failure keeps its kind however the code handles it.
int Lender::on_event(PGEventId event, void* details, void* self) {
  auto& lender = *static_cast<Lender*>(self);
  if (event != PGEVT_RESULTCREATE || !lender.is_lent_) return 1;
  const auto& [connection, answer] = *static_cast<PGEventResultCreate*>(details);
  if (tells_of_a_write(answer)) lender.has_written_ = true;
  if (PQresultStatus(answer) != PGRES_FATAL_ERROR) return 1;

  auto error = error_of(answer, connection);
  const bool only_follows = error && (error->sqlstate() == "25P02" || error->sqlstate() == "25006");
  if (!lender.error_ || !only_follows) lender.error_ = std::move(error);
  return 1;
}

}  // namespace assent::postgres
