#include "link.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <assent/logging.h>

namespace assent::postgres {
namespace {

constexpr Oid bytea_type = 17;
constexpr int oldest_version = 13'00'00;

constexpr const char* facts_query = R"(
  SELECT format('PostgreSQL database %I (number %s in cluster %s, started at %s)', datname, oid,
                system_identifier, extract(epoch FROM pg_postmaster_start_time())) AS instance,
         system_identifier # oid::bigint AS identity, datname, current_user,
         current_setting('is_superuser')::bool AS is_superuser,
         pg_backend_pid() AS pid, pg_is_in_recovery() AS is_standby,
         current_setting('max_prepared_transactions') AS slots,
         current_setting('fsync')::bool AS fsync,
         (extract(epoch FROM current_setting('idle_in_transaction_session_timeout')::interval) * 1000)::bigint AS patience
  FROM pg_database, pg_control_system() WHERE datname = current_database())";

std::string on_one_line(const char* message) {
  return text::printable(
      absl::StrReplaceAll(std::string{text::trimmed(message)}, {{"\n\t", " "}, {"\n", "; "}}));
}

/// libpq gives no code for a failure to connect. In another language, each is merely tried again.
ErrorKind kind_of_refusal(std::string_view message) {
  const auto says_any = [&](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(phrases, [&](auto phrase) { return message.contains(phrase); });
  };
  if (says_any({"authentication failed", "no password", "pg_hba.conf", "permission denied"}))
    return ErrorKind::denied;
  if (says_any({"does not exist", "invalid "})) return ErrorKind::invalid;
  if (says_any({"too many", "connection slots"})) return ErrorKind::overloaded;
  return ErrorKind::unavailable;
}

ErrorKind kind_of_error(const PGresult* answer) {
  const std::string_view code = field(answer, PG_DIAG_SQLSTATE);
  if (field(answer, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR") return ErrorKind::unavailable;
  // A cached statement has outlived a change to its table, or a function has dropped it. Its
  // connection is of no more use.
  if (field(answer, PG_DIAG_SOURCE_FUNCTION) == "RevalidateCachedQuery" ||
      (code == "26000" && field(answer, PG_DIAG_MESSAGE_PRIMARY).contains("assent_")))
    return ErrorKind::unavailable;
  if (code == "40P01") return ErrorKind::deadlock;
  if (code == "55P03" || code == "57014") return ErrorKind::timeout;
  if (code.starts_with("53")) return ErrorKind::overloaded;
  return sql::kind_of(code);
}

PGconn* open(const std::string& url) {
  // Defaults, which the URL overrides since it comes last. They notice a dead peer in about 20s.
  const std::array<std::pair<const char*, const char*>, 9> settings{
      {{"connect_timeout", "5"},
       {"client_encoding", "UTF8"},
       {"fallback_application_name", "assent"},
       {"keepalives_idle", "10"},
       {"keepalives_interval", "2"},
       {"keepalives_count", "5"},
       {"tcp_user_timeout", "20000"},
       {"dbname", url.c_str()},
       {nullptr, nullptr}}};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  std::ranges::transform(settings, std::back_inserter(keys),
                         [](const auto& pair) { return pair.first; });
  std::ranges::transform(settings, std::back_inserter(values),
                         [](const auto& pair) { return pair.second; });
  return PQconnectdbParams(keys.data(), values.data(), 1);
}

sql::Rows::Cell cell_of(const PGresult* answer, int row, int column) {
  if (PQgetisnull(answer, row, column) != 0) return std::nullopt;
  const char* const value = PQgetvalue(answer, row, column);
  if (PQftype(answer, column) != bytea_type)
    return std::string{value, static_cast<std::size_t>(PQgetlength(answer, row, column))};
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes{
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(value), &size), PQfreemem};
  if (!bytes) throw std::bad_alloc{};
  return std::string{reinterpret_cast<const char*>(bytes.get()), size};
}

}  // namespace

Link::Link(const std::string& url) : connection_{open(url), PQfinish} {
  if (PQstatus(get()) != CONNECTION_OK) {
    const std::string message = on_one_line(PQerrorMessage(get()));
    sql::refuse({kind_of_refusal(message), message});
  }
  if (PQserverVersion(get()) < oldest_version)
    sql::refuse({ErrorKind::invalid, "Assent needs PostgreSQL 13 or later"});
  PQsetNoticeProcessor(
      get(), [](void*, const char* notice) { logging::debug("{}", on_one_line(notice)); }, nullptr);
  facts_ = query(facts_query);
  check_settings();
}

void Link::check_settings() const {
  if (facts_.get<bool>(0, "is_standby"))
    sql::refuse(
        {ErrorKind::unavailable, "this PostgreSQL server is a standby; give the primary's URL"});
  if (facts_.get<int>(0, "slots") == 0) {
    sql::refuse({ErrorKind::invalid,
                 "max_prepared_transactions is 0, which turns two-phase commit off; run "
                 "ALTER SYSTEM SET max_prepared_transactions = 100, and restart PostgreSQL"});
  }
}

sql::Whereabouts Link::whereabouts() const {
  return {facts_.get<std::string>(0, "instance"), facts_.get<std::string>(0, "current_user"),
          facts_.get<std::int64_t>(0, "pid")};
}

sql::Inspector::Identity Link::identity() const {
  return {facts_.get<std::int64_t>(0, "identity"), facts_.get<std::string>(0, "datname"),
          facts_.get<bool>(0, "is_superuser"), facts_.get<bool>(0, "fsync") ? "" : "fsync = off"};
}

std::chrono::milliseconds Link::patience() const {
  return std::chrono::milliseconds{facts_.get<std::int64_t>(0, "patience")};
}

sql::Rows Link::query(const std::string& text) const {
  const Answer answer{PQexec(get(), text.c_str()), PQclear};
  if (auto error = error_of(answer.get(), get())) throw std::move(*error);
  return rows_of(answer.get());
}

std::string_view field(const PGresult* answer, char code) {
  const char* const value = PQresultErrorField(answer, code);
  return value == nullptr ? "" : value;
}

std::optional<sql::StatementError> error_of(const PGresult* answer, const PGconn* connection) {
  const ExecStatusType status = PQresultStatus(answer);
  if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH)
    return sql::StatementError{
        {ErrorKind::invalid, "COPY to or from the client needs the native connection"}, ""};
  if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) return std::nullopt;

  const std::string code{field(answer, PG_DIAG_SQLSTATE)};
  if (code.empty()) {
    const char* const cause =
        answer != nullptr ? PQresultErrorMessage(answer) : PQerrorMessage(connection);
    return sql::StatementError{
        fail(ErrorKind::unavailable, "the connection was lost: {}", on_one_line(cause)), ""};
  }
  std::string message{field(answer, PG_DIAG_MESSAGE_PRIMARY)};
  for (const char more : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT}) {
    if (!field(answer, more).empty()) message.append("; ").append(field(answer, more));
  }
  return sql::StatementError{
      fail(kind_of_error(answer), "{} (SQLSTATE {})", on_one_line(message.c_str()), code), code};
}

sql::Rows rows_of(PGresult* answer) {
  const int rows = PQntuples(answer);
  const int width = PQnfields(answer);
  std::vector<std::string> columns;
  columns.reserve(static_cast<std::size_t>(width));
  for (int column = 0; column < width; ++column) columns.emplace_back(PQfname(answer, column));
  std::vector<sql::Rows::Cell> cells;
  cells.reserve(static_cast<std::size_t>(rows) * columns.size());
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < width; ++column) cells.push_back(cell_of(answer, row, column));
  }
  return {std::move(columns), std::move(cells),
          text::parse_integer<std::uint64_t>(PQcmdTuples(answer)).value_or(0)};
}

bool tells_of_a_write(PGresult* answer) {
  const std::string_view tag = PQcmdStatus(answer);
  const bool changes_rows =
      tag.starts_with("INSERT") || tag.starts_with("UPDATE") || tag.starts_with("DELETE");
  return tag == "NOTIFY" || (changes_rows && !tag.ends_with(" 0"));
}

std::string gid_prefix(const TxId& tx) {
  return fmt::format("assent:{}:", tx);
}

std::optional<TxId> parse_gid(std::string_view gid) {
  const std::vector<std::string> parts = absl::StrSplit(std::string{gid}, ':');
  if (parts.size() != 3 || !text::parse_integer<unsigned>(parts[2])) return std::nullopt;
  const std::optional<TxId> tx = TxId::parse(parts[1]);
  return tx && gid.starts_with(gid_prefix(*tx)) ? tx : std::nullopt;
}

}  // namespace assent::postgres
