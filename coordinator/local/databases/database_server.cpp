#include <algorithm>
#include <csignal>
#include <thread>
#include <unistd.h>

#include <assent/local/database_server.h>
#include <assent/mariadb.h>
#include <assent/postgres.h>
#include <assent/rpc/messages.h>

namespace assent::local {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr uid_t nobody = 65534;

Words joined(Words first, const Words& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

/// The servers refuse to run as root. `signal` is what ends one if this process dies.
Words unprivileged(const std::string& signal, const Words& command) {
  Words launcher{"setpriv", "--pdeathsig", signal};
  if (getuid() == 0)
    launcher = joined(launcher, {"--reuid", std::to_string(nobody), "--regid",
                                 std::to_string(nobody), "--clear-groups"});
  return joined(joined(launcher, {"env", "--chdir=/"}), command);
}

/// Debian keeps each version's programs off the path.
std::string postgres_program(const std::string& name) {
  fs::path newest;
  std::error_code none;
  for (const fs::directory_entry& version : fs::directory_iterator{"/usr/lib/postgresql", none}) {
    if (exists(version.path() / "bin" / name))
      newest = std::max(newest, version.path() / "bin" / name);
  }
  return newest.empty() ? name : newest.string();
}

}  // namespace

DatabaseServer::DatabaseServer(Kind kind, std::vector<std::string> settings)
    : kind_{kind}, settings_{std::move(settings)} {
  if (getuid() == 0 && chown(scratch_.path().c_str(), nobody, nobody) != 0)
    throw std::system_error{errno, std::generic_category(), "chown"};
  Process installing{unprivileged("KILL", installer()), scratch_ / "log"};
  while (installing.read_line()) {
  }
  if (installing.wait() != 0)
    throw std::runtime_error{fmt::format("{} failed; `./dev test` installs it. It said: {}",
                                         installer().front(), log())};
  start();
}

std::vector<std::string> DatabaseServer::installer() const {
  const std::string data = scratch_ / "data";
  if (kind_ == Kind::postgres)
    return {postgres_program("initdb"), "-D",           data,
            "--username=admin",         "--auth=trust", "--no-sync",
            "--encoding=UTF8",          "--locale=C"};
  return {"mariadb-install-db",
          "--no-defaults",
          "--datadir=" + data,
          "--tmpdir=" + scratch_.path().string(),
          "--auth-root-authentication-method=normal",
          "--skip-test-db"};
}

std::vector<std::string> DatabaseServer::server() const {
  const std::string data = scratch_ / "data";
  const bool is_postgres = kind_ == Kind::postgres;
  Words command = is_postgres ? Words{postgres_program("postgres"),
                                      "-D",
                                      data,
                                      "--listen_addresses=127.0.0.1",
                                      "--unix_socket_directories=",
                                      "--max_connections=200",
                                      "--max_prepared_transactions=200"}
                              : Words{"PATH=/usr/sbin:/usr/bin",
                                      "mariadbd",
                                      "--no-defaults",
                                      "--datadir=" + data,
                                      "--bind-address=127.0.0.1",
                                      "--socket=" + data + "/socket",
                                      "--tmpdir=" + scratch_.path().string(),
                                      "--character-set-server=utf8mb4"};
  command.push_back(fmt::format("--port={}", port()));
  for (const std::string& setting : settings_) command.push_back("--" + setting);
  return unprivileged(is_postgres ? "QUIT" : "KILL", command);
}

void DatabaseServer::start() {
  Process& process = process_.emplace(server(), scratch_ / "log");
  const Instant give_up = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  while (true) {
    const auto session = sql::caught([&] { return source(own_database()).driver->inspect(); });
    if (session || session.failure().kind != ErrorKind::unavailable) return;
    if (process.has_exited() || std::chrono::steady_clock::now() > give_up)
      throw std::runtime_error{"a database did not start: " + log()};
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
}

void DatabaseServer::crash() {
  if (!process_) return;
  // On this signal PostgreSQL's first process kills the others, which it could not on SIGKILL.
  process_->signal(kind_ == Kind::postgres ? SIGQUIT : SIGKILL);
  process_->wait();
  process_.reset();
}

std::string DatabaseServer::url(const std::string& database, const std::string& login,
                                std::uint16_t port) const {
  const bool is_postgres = kind_ == Kind::postgres;
  const std::string administrator = is_postgres ? "admin" : "root";
  return fmt::format("{}://{}@127.0.0.1:{}/{}", is_postgres ? "postgresql" : "mariadb",
                     login.empty() ? administrator : login, port == 0 ? port_.number() : port,
                     database);
}

sql::Source DatabaseServer::source(Kind kind, std::string name, const std::string& url) {
  return (kind == Kind::postgres ? Postgres::source : MariaDb::source)(std::move(name), url);
}

std::vector<std::string> DatabaseServer::flag(const std::string& database) const {
  return {kind_ == Kind::postgres ? "--postgres" : "--mariadb", database + '=' + url(database)};
}

void DatabaseServer::create(const std::string& database) const {
  value_or_raise(rpc::check_name(database));
  connect(own_database())
      ->query(
          fmt::format("CREATE DATABASE {0}{1}{0}", kind_ == Kind::postgres ? '"' : '`', database));
}

std::unique_ptr<sql::Inspector> DatabaseServer::connect(const std::string& database) const {
  auto session = source(database).driver->inspect();
  session->query(kind_ == Kind::postgres
                     ? "RESET ALL"
                     : "SET innodb_lock_wait_timeout = DEFAULT, lock_wait_timeout = DEFAULT, "
                       "max_statement_time = DEFAULT");
  return session;
}

}  // namespace assent::local
