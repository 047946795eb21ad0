#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

#include <assent/ids.h>

/// Who may connect, and how. docs/security.md says what each role may do.
namespace assent {

enum class CredentialRole : std::uint8_t { read_only, host, application, operator_ };
BOOST_DESCRIBE_ENUM(CredentialRole, read_only, host, application, operator_)

/// What a token stands for.
struct Credential {
  std::string name;
  CredentialRole role = CredentialRole::read_only;
  /// Those that it may host.
  std::vector<std::string> resources;
  /// The server chooses it. Zero is the server's own token.
  std::int32_t number = 0;
  /// At a store, that of the coordinator that knows it, since each has numbers of its own.
  std::optional<LogId> log;
};
BOOST_DESCRIBE_STRUCT(Credential, (), (name, role, resources, number))

/// PEM files, such as `assent certs` makes.
struct TlsOptions {
  /// With these, a server's ports speak only TLS. Without, they must be on loopback.
  std::filesystem::path certificate;
  std::filesystem::path key;

  /// As `ClientOptions::tls_ca`, for the connections that the server makes.
  std::filesystem::path ca;
};

}  // namespace assent
