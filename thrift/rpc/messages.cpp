#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include <assent/limits.h>
#include <assent/rpc/messages.h>
#include <assent/text.h>

namespace assent::rpc {

std::string_view name_of(std::optional<Isolation> level) {
  constexpr std::array names{"serializable", "repeatable read", "read committed"};
  return level ? names.at(static_cast<std::size_t>(*level)) : "no named level";
}

Result<> check_level(std::optional<Isolation> level, std::string_view resource,
                     const std::vector<Isolation>& levels) {
  if (!level || std::ranges::contains(levels, *level)) return {};
  std::string offered;
  for (const Isolation other : levels) offered += fmt::format("{}, or ", name_of(other));
  return fail(ErrorKind::invalid, "\"{}\" cannot honour {}; run the transaction at {}{}", resource,
              name_of(level), offered, name_of(std::nullopt));
}

Result<> check_same_level(std::optional<Isolation> part, std::optional<Isolation> whole) {
  if (part == whole) return {};
  return fail(ErrorKind::invalid, "the transaction runs at {}, and a part of it cannot run at {}",
              name_of(whole), name_of(part));
}

Result<> check_name(std::string_view name) {
  const auto is_allowed = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= limits::name_bytes && std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return fail(ErrorKind::invalid,
              "{} is not a resource name; use 1 to {} letters, digits, '_', '-' and '.'",
              text::quoted(name), limits::name_bytes);
}

Result<> check_unreserved(std::string_view name) {
  if (!name.starts_with(reserved_prefix)) return {};
  return fail(ErrorKind::invalid, "names that start with \"{}\" are the server's own",
              reserved_prefix);
}

Result<> check_timeout(milliseconds timeout) {
  if (timeout > milliseconds::zero() && timeout <= limits::timeout) return {};
  return fail(ErrorKind::invalid, "a timeout of {}ms is out of range; use 1ms to {}",
              timeout.count(), text::duration(limits::timeout));
}

}  // namespace assent::rpc
