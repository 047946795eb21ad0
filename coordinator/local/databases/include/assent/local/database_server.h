#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <assent/local/process.h>
#include <assent/sql/driver.h>

namespace assent::local {

/// A database server of this machine's packages, on loopback, with its data in a scratch directory.
/// Its one user is an administrator with no password. Nothing is left when it is destroyed.
class DatabaseServer {
 public:
  enum class Kind : std::uint8_t { postgres, mariadb };

  /// `settings` are each NAME=VALUE. Returns when it is serving.
  explicit DatabaseServer(Kind kind, std::vector<std::string> settings = {});
  DatabaseServer(const DatabaseServer&) = delete;
  DatabaseServer& operator=(const DatabaseServer&) = delete;
  ~DatabaseServer() { crash(); }

  Kind kind() const { return kind_; }
  std::uint16_t port() const { return port_.number(); }

  /// Ends it with no checkpoint, and no word to its clients.
  void crash();
  void start();

  /// `login` is USER or USER:PASSWORD, and by default the administrator.
  std::string url(const std::string& database, const std::string& login = "",
                  std::uint16_t port = 0) const;

  /// Under the database's own name.
  sql::Source source(const std::string& database) const { return source(database, url(database)); }
  sql::Source source(std::string name, const std::string& url) const {
    return source(kind_, std::move(name), url);
  }
  static sql::Source source(Kind kind, std::string name, const std::string& url);
  /// The same as two words of a command line.
  std::vector<std::string> flag(const std::string& database) const;

  void create(const std::string& database) const;

  /// A session with the database's default settings.
  std::unique_ptr<sql::Inspector> connect(const std::string& database) const;

  std::string log() const { return read_file(scratch_ / "log"); }

 private:
  std::string own_database() const { return kind_ == Kind::postgres ? "postgres" : "mysql"; }
  std::vector<std::string> installer() const;
  std::vector<std::string> server() const;

  Kind kind_;
  std::vector<std::string> settings_;
  Scratch scratch_;
  Port port_;
  std::optional<Process> process_;
};

}  // namespace assent::local
