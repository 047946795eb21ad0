#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace assent::mariadb {

/// What is empty is left to the connector's default.
struct Url {
  std::string user;
  std::string password;
  std::string host;
  std::uint16_t port = 0;
  std::string database;
  std::string socket;
  /// With any of these the connection uses TLS, and checks the server's certificate.
  std::string ssl_ca;
  std::string ssl_cert;
  std::string ssl_key;

  static std::optional<Url> parse(std::string_view text);
};

}  // namespace assent::mariadb
