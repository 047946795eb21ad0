#include <array>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <openssl/rand.h>
#include <pwd.h>
#include <unistd.h>

#include <fmt/format.h>

#include <assent/errors.h>
#include <assent/limits.h>
#include <assent/logging.h>
#include <assent/rpc/credential.h>
#include <assent/text.h>

namespace assent::rpc {
namespace {

namespace fs = std::filesystem;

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

/// The file appears whole or not at all, and of two servers starting at once, one wins.
void create(const fs::path& file) {
  std::array<unsigned char, 32> secret{};
  invariant(RAND_bytes(secret.data(), secret.size()) == 1, "the system supplies random bytes");
  const std::string line = fmt::format("{:02x}\n", fmt::join(secret, ""));

  std::error_code ignored;  // The next step fails too, and says why.
  fs::create_directories(fs::absolute(file).parent_path(), ignored);
  std::string draft = file.string() + ".XXXXXX";
  const int descriptor = mkostemp(draft.data(), O_CLOEXEC);  // For its owner only.
  const bool created = descriptor >= 0 &&
                       write(descriptor, line.data(), line.size()) == std::ssize(line) &&
                       fsync(descriptor) == 0 && link(draft.c_str(), file.c_str()) == 0;
  const int error = errno;
  if (descriptor >= 0) {
    close(descriptor);
    unlink(draft.c_str());
  }
  if (created) {
    logging::info("wrote a new token to {}", text::quoted(file.string()));
  } else if (error != EEXIST) {
    raise(fail(ErrorKind::invalid, "cannot write the token file {}: {} (--token-file)",
               text::quoted(file.string()), std::strerror(error)));
  }
}

}  // namespace

Result<std::string> read_credential(const fs::path& file) {
  const fs::path path = locate(file);
  std::ifstream in{path, std::ios::binary};
  if (!in) {
    return fail(ErrorKind::denied,
                "cannot read the token file {}: {}; copy the server's, or name another "
                "(--token-file)",
                text::quoted(path.string()), std::strerror(errno));
  }
  std::string content(limits::kib, '\0');
  in.read(content.data(), std::ssize(content));
  content.resize(static_cast<std::size_t>(in.gcount()));

  const std::string_view token = text::trimmed(content);
  if (token.empty()) {
    return fail(ErrorKind::denied, "the token file {} is empty", text::quoted(path.string()));
  }
  return std::string{token};
}

std::string read_or_create_credential(const fs::path& file) {
  const fs::path path = locate(file);
  if (std::error_code ignored; !fs::exists(path, ignored)) create(path);
  return value_or_raise(read_credential(path));
}

}  // namespace assent::rpc
