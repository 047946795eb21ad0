#include <cstring>
#include <fcntl.h>
#include <fstream>
#include <unistd.h>

#include <absl/cleanup/cleanup.h>

#include <assent/errors.h>
#include <assent/io/private_file.h>
#include <assent/limits.h>
#include <assent/text.h>

namespace assent::io {

namespace fs = std::filesystem;

namespace {

Failure in_the_way(const fs::path& path) {
  return fail(ErrorKind::invalid, "{} exists already; remove it, or give another name",
              text::quoted(path.string()));
}

}  // namespace

PrivateFile::PrivateFile(fs::path path)
    : path_{std::move(path)}, draft_{path_.string() + ".XXXXXX"} {
  std::error_code ignored;  // The next step fails too, and says why.
  const fs::path folder = fs::absolute(path_).parent_path();
  if (fs::create_directories(folder, ignored)) fs::permissions(folder, fs::perms::owner_all);
  descriptor_ = mkostemp(draft_.data(), O_CLOEXEC);
  check(descriptor_ >= 0);
}

PrivateFile::~PrivateFile() {
  close(descriptor_);
  unlink(draft_.c_str());
}

void PrivateFile::check_is_new() const {
  if (std::error_code ignored; fs::exists(path_, ignored)) raise(in_the_way(path_));
}

void PrivateFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(descriptor_, bytes.data(), bytes.size());
    check(size > 0);
    bytes.remove_prefix(static_cast<std::size_t>(size));
  }
}

bool PrivateFile::try_publish() {
  check(fsync(descriptor_) == 0);
  if (link(draft_.c_str(), path_.c_str()) != 0) {
    check(errno == EEXIST);
    return false;
  }
  const int folder = open(fs::absolute(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  const absl::Cleanup closer = [folder] { close(folder); };
  check(folder >= 0 && fsync(folder) == 0);
  return true;
}

void PrivateFile::publish() {
  if (!try_publish()) raise(in_the_way(path_));
}

void PrivateFile::check(bool succeeded) const {
  if (succeeded) return;
  const char* const why = std::strerror(errno);
  raise(fail(ErrorKind::invalid, "cannot write {}: {}", text::quoted(path_.string()), why));
}

Result<> check_private(const fs::path& file) {
  std::error_code ignored;  // Reading it fails too, and says why.
  const fs::file_status status = fs::status(file, ignored);
  if (!fs::is_regular_file(status) ||
      (status.permissions() & fs::perms::others_read) == fs::perms::none)
    return {};
  return fail(ErrorKind::denied, "every user can read the secret in {}; run chmod 600 on it",
              text::quoted(file.string()));
}

Result<std::string> read_secret(const fs::path& file, std::string_view remedy) {
  if (const Result<> hidden = check_private(file); !hidden) return hidden.failure();
  std::ifstream in{file, std::ios::binary};
  if (!in)
    return fail(ErrorKind::denied, "cannot read {}: {}; {}", text::quoted(file.string()),
                std::strerror(errno), remedy);
  std::string content(limits::kib, '\0');
  in.read(content.data(), std::ssize(content));
  content.resize(static_cast<std::size_t>(in.gcount()));

  const std::string_view secret = text::trimmed(content);
  if (secret.empty())
    return fail(ErrorKind::denied, "{} is empty; {}", text::quoted(file.string()), remedy);
  return std::string{secret};
}

}  // namespace assent::io
