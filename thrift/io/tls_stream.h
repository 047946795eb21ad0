#pragma once

#include <memory>
#include <openssl/ssl.h>
#include <string>

#include <assent/io/loop.h>

namespace assent::io::tls {

using Session = std::unique_ptr<SSL, decltype(&SSL_free)>;

/// Runs `session`, whose side has been set, over `beneath`. `refusal` is for a server to send to a
/// peer that does not speak TLS.
std::unique_ptr<Stream> encrypt(Loop& loop, std::unique_ptr<Stream> beneath, Session session,
                                std::string refusal);

/// Why OpenSSL's last call on this thread failed.
std::string take_error();

}  // namespace assent::io::tls
