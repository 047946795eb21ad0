#include <cstdlib>
#include <openssl/x509v3.h>

#include <assent/errors.h>
#include <assent/io/private_file.h>
#include <assent/io/tls.h>
#include <assent/logging.h>
#include <assent/text.h>

#include "tls_stream.h"

namespace assent::io {
namespace {

using Context = std::shared_ptr<SSL_CTX>;

Context make_context(const SSL_METHOD* method) {
  Context context{SSL_CTX_new(method), SSL_CTX_free};
  invariant(context != nullptr, "OpenSSL starts");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_ciphersuites(
      context.get(), "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  SSL_CTX_set_cipher_list(context.get(), "ECDHE+AESGCM:ECDHE+CHACHA20");
  // Connections are long, so nothing is kept to resume them with.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  // A key with a passphrase is refused, where OpenSSL would ask the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  return context;
}

Context make_verifying_context() {
  Context context = make_context(TLS_client_method());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  return context;
}

/// Made on first use, since the authorities take a while to load.
const Context& system_context() {
  static const Context* const context = [] {
    Context made = make_verifying_context();
    SSL_CTX_set_default_verify_paths(made.get());
    return new Context{std::move(made)};
  }();
  return *context;
}

void check_loaded(int result, const std::filesystem::path& file, std::string_view flag) {
  if (result == 1) return;
  raise(fail(ErrorKind::invalid, "cannot use {}: {} ({})", text::quoted(file.string()),
             tls::take_error(), flag));
}

void load_identity(const Context& context, const TlsOptions& options, const std::string& flags) {
  if (options.certificate.empty() || options.key.empty())
    raise(fail(ErrorKind::invalid, "TLS needs both a certificate and its key ({0}-cert, {0}-key)",
               flags));
  value_or_raise(check_private(options.key));
  check_loaded(SSL_CTX_use_certificate_chain_file(context.get(), options.certificate.c_str()),
               options.certificate, flags + "-cert");
  check_loaded(SSL_CTX_use_PrivateKey_file(context.get(), options.key.c_str(), SSL_FILETYPE_PEM),
               options.key, flags + "-key");
  check_loaded(SSL_CTX_check_private_key(context.get()), options.key, flags + "-key");
}

bool has_identity(const TlsOptions& options) {
  return !options.certificate.empty() || !options.key.empty();
}

tls::Session make_session(const Context& context) {
  tls::Session session{SSL_new(context.get()), SSL_free};
  invariant(session != nullptr, "there is memory for a TLS session");
  return session;
}

}  // namespace

ServerTls::ServerTls(const Address& listen, const TlsOptions& options) {
  if (!has_identity(options)) {
    if (is_loopback(listen)) return;
    raise(fail(ErrorKind::invalid,
               "{} is beyond loopback, so it needs TLS (--tls-cert, --tls-key); to make the "
               "files, run: assent certs HOST...",
               to_string(listen)));
  }
  context_ = make_context(TLS_server_method());
  load_identity(context_, options, "--tls");
}

std::unique_ptr<Stream> ServerTls::accept(Loop& loop, std::unique_ptr<Stream> stream,
                                          std::string refusal) const {
  if (!context_) return stream;
  tls::Session session = make_session(context_);
  SSL_set_accept_state(session.get());
  return tls::encrypt(loop, std::move(stream), std::move(session), std::move(refusal));
}

ClientTls::ClientTls(std::filesystem::path authority) {
  const char* const named = std::getenv("ASSENT_TLS_CA");
  if (authority.empty() && named != nullptr) authority = named;
  if (authority.empty()) return;
  context_ = make_verifying_context();
  check_loaded(SSL_CTX_load_verify_file(context_.get(), authority.c_str()), authority, "--tls-ca");
}

ClientTls::ClientTls(const TlsOptions& options, const std::string& flags)
    : context_{make_verifying_context()} {
  if (options.ca.empty()) {
    SSL_CTX_set_default_verify_paths(context_.get());
  } else {
    check_loaded(SSL_CTX_load_verify_file(context_.get(), options.ca.c_str()), options.ca,
                 flags + "-ca");
  }
  if (has_identity(options)) load_identity(context_, options, flags);
}

std::unique_ptr<Stream> ClientTls::connect(Loop& loop, std::unique_ptr<Stream> stream,
                                           const std::string& host) const {
  if (!context_ && stream->is_loopback()) return stream;
  tls::Session session = make_session(context_ ? context_ : system_context());
  X509_VERIFY_PARAM* const wanted = SSL_get0_param(session.get());
  if (X509_VERIFY_PARAM_set1_ip_asc(wanted, host.c_str()) != 1) {
    X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    invariant(!host.empty() && X509_VERIFY_PARAM_set1_host(wanted, host.data(), host.size()) == 1,
              "an address has a host");
    SSL_set_tlsext_host_name(session.get(), host.c_str());
  }
  SSL_set_connect_state(session.get());
  return tls::encrypt(loop, std::move(stream), std::move(session), "");
}

}  // namespace assent::io
