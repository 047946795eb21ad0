#include <array>
#include <cstdlib>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <pwd.h>
#include <unistd.h>

#include <absl/strings/escaping.h>
#include <boost/endian/conversion.hpp>

#include <assent/errors.h>
#include <assent/io/private_file.h>
#include <assent/logging.h>
#include <assent/rpc/credential.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

namespace fs = std::filesystem;

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

constexpr std::string_view pass_prefix = "pass.";
constexpr std::size_t hint_digits = 16;

fs::path from_environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path locate(const fs::path& given) {
  if (!given.empty()) return given;
  if (fs::path file = from_environment("ASSENT_TOKEN_FILE"); !file.empty()) return file;
  if (const fs::path config = from_environment("XDG_CONFIG_HOME"); !config.empty()) {
    return config / "assent/token";
  }
  fs::path home = from_environment("HOME");
  if (const passwd* user = home.empty() ? getpwuid(getuid()) : nullptr) home = user->pw_dir;
  return home / ".config/assent/token";
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string in_hex(const Digest& bytes) {
  return absl::BytesToHexString(std::string{bytes.begin(), bytes.end()});
}

Digest hmac(std::string_view key, std::string_view message) {
  Digest result{};
  invariant(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(message),
                 message.size(), result.data(), nullptr) != nullptr,
            "OpenSSL has HMAC");
  return result;
}

/// Takes the same time however much of the guess is right.
bool matches(std::string_view guess, std::string_view secret) {
  return guess.size() == secret.size() &&
         CRYPTO_memcmp(guess.data(), secret.data(), secret.size()) == 0;
}

}  // namespace

std::string new_token() {
  Digest random{};
  invariant(RAND_bytes(random.data(), random.size()) == 1, "the system supplies random bytes");
  return in_hex(random);
}

Result<std::string> read_token(const fs::path& file) {
  return io::read_secret(locate(file),
                         "copy the server's token file, or name another (--token-file)");
}

/// Of two servers that start at once, one makes the file and both use it.
std::string read_or_create_token(const fs::path& file) {
  const fs::path path = locate(file);
  if (std::error_code ignored; !fs::exists(path, ignored)) {
    io::PrivateFile made{path};
    made.write(new_token() + '\n');
    if (made.try_publish()) logging::info("wrote a new token to {}", text::quoted(path.string()));
  }
  return value_or_raise(read_token(path));
}

std::string sha256(std::string_view bytes) {
  Digest digest{};
  SHA256(bytes_of(bytes), bytes.size(), digest.data());
  return {digest.begin(), digest.end()};
}

Secret Secret::of(std::string_view token) {
  return {absl::BytesToHexString(sha256(text::trimmed(token)))};
}

std::int64_t Secret::seal(const TxId& tx) const {
  return boost::endian::load_big_s64(hmac(digest, to_string(tx)).data());
}

std::string Secret::pass(std::string_view store) const {
  return fmt::format("{}{}.{}", pass_prefix, digest.substr(0, hint_digits),
                     in_hex(hmac(digest, fmt::format("store {}", store))));
}

std::string Secret::hint_in(std::string_view shown) {
  if (!shown.starts_with(pass_prefix)) return of(shown).digest.substr(0, hint_digits);
  return std::string{shown.substr(pass_prefix.size(), hint_digits)};
}

bool Secret::is_proved_by(std::string_view shown, std::string_view store) const {
  return matches(of(shown).digest, digest) || (!store.empty() && matches(shown, pass(store)));
}

}  // namespace assent::rpc
