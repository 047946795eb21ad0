#include <algorithm>

#include <absl/strings/ascii.h>

#include <assent/limits.h>
#include <assent/rpc/messages.h>
#include <assent/text.h>

namespace assent::rpc {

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

Result<> check_timeout(milliseconds timeout) {
  if (timeout > milliseconds::zero() && timeout <= limits::timeout) return {};
  return fail(ErrorKind::invalid, "a timeout of {}ms is out of range; use 1ms to {}",
              timeout.count(), text::duration(limits::timeout));
}

}  // namespace assent::rpc
