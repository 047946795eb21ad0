#include "link.h"

#include <errmsg.h>
#include <mutex>
#include <mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <random>
#include <sys/socket.h>

#include <absl/strings/str_replace.h>

namespace assent::mariadb {
namespace {

/// "ASNT".
constexpr int xid_format = 0x41534e54;
/// Before this, closing a connection rolled its prepared branch back.
constexpr unsigned long oldest_version = 10'05'02;
constexpr unsigned connect_seconds = 5;

constexpr const char* facts_query = R"(
  SELECT CONCAT('MariaDB database ', DATABASE(), ' (on ', @@hostname, ':', @@port, ', in ', @@datadir,
                ', started at ', UNIX_TIMESTAMP() - VARIABLE_VALUE, ')') AS instance,
         DATABASE() AS name, MD5(DATABASE()) AS digest, CONNECTION_ID() AS id,
         @@innodb_flush_log_at_trx_commit AS flushing
  FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = 'UPTIME')";

ErrorKind kind_of_error(unsigned number, std::string_view sqlstate) {
  switch (number) {
    case ER_LOCK_DEADLOCK:
    case ER_XA_RBDEADLOCK:
      return ErrorKind::deadlock;
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_STATEMENT_TIMEOUT:
    case ER_QUERY_INTERRUPTED:
      return ErrorKind::timeout;
    case ER_CHECKREAD:
    case ER_XA_RBROLLBACK:
    case ER_XA_RBTIMEOUT:
      return ErrorKind::aborted;
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
    case ER_MAX_PREPARED_STMT_COUNT_REACHED:
      return ErrorKind::overloaded;
    case ER_DBACCESS_DENIED_ERROR:
      return ErrorKind::denied;
    case ER_NET_PACKET_TOO_LARGE:
    case CR_NET_PACKET_TOO_LARGE:
    case CR_PARAMS_NOT_BOUND:
      return ErrorKind::invalid;
    case ER_CONNECTION_KILLED:
    case ER_NEED_REPREPARE:
      return ErrorKind::unavailable;
    default:
      return number >= CR_MIN_ERROR && number <= CR_MAX_ERROR ? ErrorKind::unavailable
                                                              : sql::kind_of(sqlstate);
  }
}

const char* or_default(const std::string& setting) {
  return setting.empty() ? nullptr : setting.c_str();
}

MYSQL* unconnected(const Url& url) {
  static std::once_flag initialised;
  std::call_once(initialised, [] { mysql_library_init(0, nullptr, nullptr); });
  MYSQL* const connection = mysql_init(nullptr);
  if (connection == nullptr) throw std::bad_alloc{};

  const unsigned no = 0;
  const unsigned tcp = MYSQL_PROTOCOL_TCP;
  const my_bool yes = 1;
  mysql_options(connection, MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds);
  mysql_options(connection, MYSQL_OPT_LOCAL_INFILE, &no);
  mysql_options(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  // Or "localhost" would mean the default socket, whatever the port.
  if (url.port != 0 && url.socket.empty()) mysql_options(connection, MYSQL_OPT_PROTOCOL, &tcp);
  if (!url.ssl_ca.empty() || !url.ssl_cert.empty() || !url.ssl_key.empty()) {
    mysql_ssl_set(connection, or_default(url.ssl_key), or_default(url.ssl_cert),
                  or_default(url.ssl_ca), nullptr, nullptr);
    mysql_options(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &yes);
  }
  return connection;
}

/// In about 20s. The connector has no option for it, and a Unix socket no need.
void notice_a_dead_peer(int socket) {
  for (const auto& [option, value] :
       {std::pair{TCP_KEEPIDLE, 10}, {TCP_KEEPINTVL, 2}, {TCP_USER_TIMEOUT, 20'000}})
    setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
}

sql::Rows rows_of(MYSQL_RES* result) {
  const unsigned width = mysql_num_fields(result);
  std::vector<std::string> columns;
  columns.reserve(width);
  for (unsigned column = 0; column < width; ++column)
    columns.emplace_back(mysql_fetch_field_direct(result, column)->name);
  std::vector<sql::Rows::Cell> cells;
  while (char* const* const row = mysql_fetch_row(result)) {
    const unsigned long* const lengths = mysql_fetch_lengths(result);
    for (unsigned column = 0; column < width; ++column) {
      cells.emplace_back();
      if (row[column] != nullptr) cells.back().emplace(row[column], lengths[column]);
    }
  }
  return {std::move(columns), std::move(cells), mysql_num_rows(result)};
}

}  // namespace

Refusal::Refusal(unsigned number, const char* sqlstate, const char* message)
    : StatementError{fail(kind_of_error(number, sqlstate), "{} (error {}, SQLSTATE {})",
                          text::printable(message), number, sqlstate),
                     sqlstate},
      number_{number} {}

Link::Link(const Url& url) : connection_{unconnected(url), mysql_close} {
  if (mysql_real_connect(get(), or_default(url.host), or_default(url.user),
                         or_default(url.password), url.database.c_str(), url.port,
                         or_default(url.socket),
                         CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) == nullptr) {
    throw Refusal{get()};
  }
  if (mariadb_connection(get()) == 0 || mysql_get_server_version(get()) < oldest_version)
    sql::refuse({ErrorKind::invalid, "Assent needs MariaDB 10.5 or later"});
  notice_a_dead_peer(socket());
  facts_ = query(facts_query);
  check_settings();
}

void Link::check_settings() const {
  if (facts_.get<int>(0, "flushing") != 0) return;
  sql::refuse({ErrorKind::invalid,
               "innodb_flush_log_at_trx_commit is 0, so a crash of MariaDB would lose prepared "
               "transactions; set it to 1"});
}

sql::Whereabouts Link::whereabouts() const {
  return {facts_.get<std::string>(0, "instance"), "", facts_.get<std::int64_t>(0, "id")};
}

std::string Link::hazard() const {
  return facts_.get<int>(0, "flushing") == 2 ? "innodb_flush_log_at_trx_commit = 2" : "";
}

std::string Link::marks_table() const {
  return fmt::format("`{}`.assent_marks", absl::StrReplaceAll(database(), {{"`", "``"}}));
}

sql::Rows Link::query(const std::string& text) const {
  sql::Rows rows;
  int status = mysql_real_query(get(), text.data(), text.size()) == 0 ? 0 : 1;
  for (; status == 0; status = mysql_next_result(get())) {
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result{mysql_store_result(get()),
                                                                          mysql_free_result};
    if (result) rows = rows_of(result.get());
    if (!result && mysql_field_count(get()) != 0) throw Refusal{get()};
  }
  if (status > 0) throw Refusal{get()};
  return rows;
}

std::string Link::xid_of(const sql::BranchName& branch) const {
  return fmt::format("'{}', '{}:{}', {}", branch.tx, facts_.get<std::string>(0, "digest"),
                     std::to_underlying(branch.receipt), xid_format);
}

std::optional<sql::BranchName> Link::parse_xid(int format, std::string_view gtrid,
                                               std::string_view bqual) const {
  const auto receipt = text::parse_integer<std::int64_t>(bqual.substr(bqual.find(':') + 1));
  const sql::BranchName branch{TxId::parse(gtrid).value_or(TxId{}), BranchId{receipt.value_or(0)}};
  if (xid_of(branch) != fmt::format("'{}', '{}', {}", gtrid, bqual, format)) return std::nullopt;
  return branch;
}

std::string Link::lock_of(BranchId receipt) {
  return fmt::format("'assent:{}'", std::to_underlying(receipt));
}

std::int64_t random_number() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::int64_t>{1}(entropy);
}

}  // namespace assent::mariadb
