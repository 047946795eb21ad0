#include <fcntl.h>
#include <ranges>
#include <sys/socket.h>
#include <unistd.h>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <assent/sql/driver.h>

namespace assent::sql {

Line::Line(int socket, Whereabouts whereabouts)
    : socket_{fcntl(socket, F_DUPFD_CLOEXEC, 0)}, whereabouts_{std::move(whereabouts)} {
  if (socket_ < 0) refuse({ErrorKind::overloaded, "this process has too many open files"});
  // A child process that kept the socket open would keep a dead application's locks alive.
  fcntl(socket, F_SETFD, FD_CLOEXEC);
}

Line::~Line() {
  close(socket_);
}

void Line::sever() const {
  shutdown(socket_, SHUT_RDWR);
}

void Connection::begin(const Opening& opening) {
  branch_ = {opening};
}

Failure Connection::failure_of(const StatementError& error) {
  branch_.sqlstate = error.sqlstate();
  if (error.kind() == ErrorKind::unavailable) spoil();
  return {error.kind(), error.what()};
}

void Connection::off_loop(std::move_only_function<Rows()> work, Callback<Rows> done) {
  if (!worker_) worker_ = loop_.start_worker("assent-sql");
  worker_->run([this, work = std::move(work), done = lifetime_.guard(std::move(done))]() mutable {
    Result<Rows> result;
    try {
      result = work();
    } catch (const StatementError& error) {
      result = failure_of(error);
    }
    loop_.post([done = std::move(done), result = std::move(result)]() mutable {
      done(std::move(result));
    });
  });
}

/// The insert waits for a commit that is under way, and takes its key from any that is not. It
/// always writes, so what is read after it is durable.
Outcome Inspector::settle(const TxId& tx) {
  query(
      fmt::format("INSERT INTO {} (tx, receipt, has_committed) VALUES ('{}', 0, false) {} made = "
                  "CURRENT_TIMESTAMP(6)",
                  table("marks"), tx, on_duplicate("tx, receipt")));
  const Rows mark = query(fmt::format(
      "SELECT has_committed FROM {} WHERE tx = '{}' AND receipt = 0", table("marks"), tx));
  return mark.one<bool>() ? Outcome::committed : Outcome::aborted;
}

/// A commit in one phase may also have entered its gate. That mark waits until the other has gone.
std::vector<BranchName> Inspector::marks(LogId log, std::size_t most) {
  constexpr std::string_view listing = R"(
    SELECT tx, receipt FROM {0} mark WHERE tx LIKE '{1}-%' AND has_committed AND (receipt = 0 OR NOT EXISTS (
      SELECT 1 FROM {0} alone WHERE alone.tx = mark.tx AND alone.receipt = 0 AND alone.has_committed))
    LIMIT {2})";
  const Rows rows = query(fmt::format(listing, table("marks"), to_string(log), most));
  std::vector<BranchName> found;
  for (const auto& [text, receipt] : rows.as<std::string, std::int64_t>()) {
    if (const auto tx = TxId::parse(text)) found.push_back({*tx, BranchId{receipt}});
  }
  return found;
}

void Inspector::erase_marks(const std::vector<BranchName>& marks) {
  constexpr int batch = 200;
  const auto key = [](const BranchName& mark) {
    return fmt::format("('{}', {})", mark.tx, std::to_underlying(mark.receipt));
  };
  for (const auto some : marks | std::views::chunk(batch))
    query(erasing(fmt::to_string(fmt::join(some | std::views::transform(key), ", "))));
}

/// A database drops a connection that is silent for its transaction's timeout, which is at most a
/// day.
void Inspector::erase_leftovers() {
  query(fmt::format("DELETE FROM {} WHERE made < CURRENT_TIMESTAMP - INTERVAL '1' HOUR",
                    table("notices")));
  const Rows rows =
      query(fmt::format("SELECT tx FROM {} WHERE receipt = 0 AND NOT has_committed AND "
                        "made < CURRENT_TIMESTAMP - INTERVAL '3' DAY",
                        table("marks")));
  std::vector<BranchName> fences;
  for (const auto& [text] : rows.as<std::string>()) {
    if (const auto tx = TxId::parse(text)) fences.push_back({*tx});
  }
  erase_marks(fences);
}

std::vector<std::string> Inspector::exchange_notices(LogId log, const std::string& name,
                                                     std::string_view notice) {
  const Rows rows =
      query(fmt::format("INSERT INTO {0} (sender, body) VALUES ('{2}/{3}', '{4}') {1} body = "
                        "'{4}', made = CURRENT_TIMESTAMP(6); "
                        "SELECT body FROM {0} WHERE sender NOT LIKE '{2}/%' AND made > "
                        "CURRENT_TIMESTAMP(6) - INTERVAL '1' SECOND",
                        table("notices"), on_duplicate("sender"), to_string(log), name,
                        absl::Base64Escape(std::string{notice})));
  std::vector<std::string> notices;
  for (const auto& [body] : rows.as<std::string>()) {
    if (std::string bytes; absl::Base64Unescape(body, &bytes)) notices.push_back(std::move(bytes));
  }
  return notices;
}

ErrorKind kind_of(std::string_view sqlstate) {
  if (sqlstate.starts_with("08") && sqlstate != "08P01") return ErrorKind::unavailable;
  if (sqlstate.starts_with("28")) return ErrorKind::denied;
  if (sqlstate.starts_with("40")) return ErrorKind::aborted;
  return ErrorKind::invalid;
}

void refuse(const Failure& why) {
  throw StatementError{why, ""};
}

}  // namespace assent::sql
