#include "tls_stream.h"

#include <array>
#include <cstring>
#include <openssl/err.h>

#include <assent/limits.h>
#include <assent/logging.h>

namespace assent::io::tls {
namespace {

/// So much is encrypted at a time, which bounds the buffer that it passes through.
constexpr std::size_t slice_bytes = 128 * limits::kib;

/// OpenSSL works on memory here, so that all of a turn's frames still leave in one write.
class TlsStream final : public Stream, private Stream::Observer {
 public:
  TlsStream(Loop& loop, std::unique_ptr<Stream> beneath, Session session, std::string refusal)
      : beneath_{std::move(beneath)},
        session_{std::move(session)},
        refusal_{std::move(refusal)},
        failed_{loop, [this] { on_closed(std::string{failure_.value()}); }} {
    SSL_set_bio(session_.get(), incoming_, outgoing_);
  }

  void start(Stream::Observer& observer) override {
    observer_ = &observer;
    beneath_->start(*this);
    shake_hands();
  }

  void write(std::string& bytes) override {
    if (!is_established_) early_ += bytes;
    for (std::size_t sent = 0; is_established_ && !failure_ && sent < bytes.size();) {
      const std::size_t size = std::min(slice_bytes, bytes.size() - sent);
      if (SSL_write(session_.get(), &bytes[sent], static_cast<int>(size)) <= 0) fail(take_error());
      sent += size;
      flush();
    }
    bytes.clear();
  }

  std::size_t backlog() const override { return early_.size() + beneath_->backlog(); }
  void pause() override { beneath_->pause(); }
  void resume() override { beneath_->resume(); }
  void cut() override { beneath_->cut(); }
  bool is_loopback() const override { return beneath_->is_loopback(); }
  bool is_distrusted() const override { return failure_ && !is_established_; }

 private:
  void on_bytes(std::string_view bytes) override {
    if (failure_ || bytes.empty()) return;
    if (!std::exchange(has_heard_, true) && bytes[0] != SSL3_RT_HANDSHAKE &&
        bytes[0] != SSL3_RT_ALERT) {
      beneath_->write(refusal_);
      return fail("it does not speak TLS; give it a certificate, or leave out --tls-ca");
    }
    BIO_write(incoming_, bytes.data(), static_cast<int>(bytes.size()));
    if (!is_established_) shake_hands();
    if (is_established_) decrypt();
  }

  void on_sent() override {
    if (observer_ != nullptr) observer_->on_sent();
  }

  void on_closed(const std::string& why) override {
    failed_.cancel();
    if (observer_ != nullptr) std::exchange(observer_, nullptr)->on_closed(failure_.value_or(why));
  }

  void shake_hands() {
    is_established_ = SSL_do_handshake(session_.get()) == 1;
    if (!is_established_ && !SSL_want_read(session_.get())) fail(why_distrusted());
    flush();
    if (!is_established_) return;
    std::string waiting = std::exchange(early_, {});
    write(waiting);
  }

  std::string why_distrusted() const {
    const std::string error = take_error();
    const long verdict = SSL_get_verify_result(session_.get());
    if (verdict == X509_V_OK) return "the TLS handshake failed: " + error;
    const bool is_misnamed =
        verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
    return fmt::format("its certificate is refused: {}; {}", X509_verify_cert_error_string(verdict),
                       is_misnamed ? "dial a name that the certificate has"
                                   : "name the authority that signed it (--tls-ca)");
  }

  void decrypt() {
    std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
    while (!failure_ && BIO_ctrl_pending(incoming_) > 0) {
      const int size = SSL_read(session_.get(), record.data(), record.size());
      if (size > 0) {
        observer_->on_bytes({record.data(), static_cast<std::size_t>(size)});
      } else if (!SSL_want_read(session_.get())) {
        const bool has_left = (SSL_get_shutdown(session_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
        const std::string error = take_error();
        fail(has_left ? "it closed the connection" : "TLS failed: " + error);
      }
    }
    flush();
  }

  void flush() {
    const std::size_t size = BIO_ctrl_pending(outgoing_);
    if (size == 0) return;
    sealed_.resize(size);
    BIO_read(outgoing_, sealed_.data(), static_cast<int>(size));
    beneath_->write(sealed_);
  }

  void fail(std::string why) {
    failure_ = std::move(why);
    failed_.soon();
  }

  std::unique_ptr<Stream> beneath_;
  Session session_;
  /// The session owns these.
  BIO* incoming_ = BIO_new(BIO_s_mem());
  BIO* outgoing_ = BIO_new(BIO_s_mem());
  std::string refusal_;
  Stream::Observer* observer_ = nullptr;
  bool has_heard_ = false;
  bool is_established_ = false;
  /// What was written before that.
  std::string early_;
  std::string sealed_;
  std::optional<std::string> failure_;
  Timer failed_;
};

}  // namespace

std::unique_ptr<Stream> encrypt(Loop& loop, std::unique_ptr<Stream> beneath, Session session,
                                std::string refusal) {
  return std::make_unique<TlsStream>(loop, std::move(beneath), std::move(session),
                                     std::move(refusal));
}

std::string take_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::strerror(ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return reason == nullptr ? "no reason was given" : reason;
}

}  // namespace assent::io::tls
