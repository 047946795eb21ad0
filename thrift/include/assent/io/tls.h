#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <assent/credentials.h>
#include <assent/io/loop.h>

struct ssl_ctx_st;

/// Whether a connection is encrypted, and with what. Nothing leaves the machine in the clear.
/// Constructors throw `Error`.
namespace assent::io {

/// For a listener's connections.
class ServerTls {
 public:
  /// No TLS, whatever the address: for the simulator.
  ServerTls() = default;

  /// Refuses an address beyond loopback if there is no certificate.
  ServerTls(const Address& listen, const TlsOptions& options);

  bool is_on() const { return context_ != nullptr; }

  /// A peer that does not begin with TLS is sent `refusal` as it is.
  std::unique_ptr<Stream> accept(Loop& loop, std::unique_ptr<Stream> stream,
                                 std::string refusal) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

/// For connections that are dialed. With an authority, each uses TLS and trusts only that. Without,
/// those to loopback are plain, and the rest trust the system's authorities.
class ClientTls {
 public:
  ClientTls() = default;

  /// An empty path means $ASSENT_TLS_CA, if that is set.
  explicit ClientTls(std::filesystem::path authority);

  /// Always uses TLS, and shows the certificate if there is one. With no authority, it trusts the
  /// system's. `flags` is how the names of the files' flags start, for messages.
  ClientTls(const TlsOptions& options, const std::string& flags);

  /// Nothing that is written is sent until the server has proved that it is `host`.
  std::unique_ptr<Stream> connect(Loop& loop, std::unique_ptr<Stream> stream,
                                  const std::string& host) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace assent::io
