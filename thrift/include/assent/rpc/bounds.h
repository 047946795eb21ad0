#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include <assent/limits.h>
#include <assent/result.h>
#include <assent/rpc/messages.h>

/// The sizes that a server accepts. Clients check them too, so that a huge request is never sent.
namespace assent::rpc {

inline Result<> all_of(std::initializer_list<Result<>> checks) {
  for (const Result<>& check : checks) {
    if (!check) return check;
  }
  return {};
}

inline Result<> unless(bool is_fine, std::string_view complaint) {
  return is_fine ? Result<>{} : Failure{ErrorKind::invalid, std::string{complaint}};
}

inline Result<> check_span(std::string_view what, std::optional<milliseconds> span,
                           milliseconds least) {
  if (!span || (*span >= least && *span <= limits::dialog_time)) return {};
  return fail(ErrorKind::invalid, "{} must be from {}ms to {} days, and not {}ms", what,
              least.count(), limits::dialog_time.count(), span->count());
}

inline Result<> check_size(std::string_view what, std::string_view bytes, std::size_t limit) {
  if (bytes.size() <= limit) return {};
  return fail(ErrorKind::invalid, "{} of {} bytes is over the limit of {}", what, bytes.size(),
              limit);
}

template <class Request>
Result<> check_bounds(const Request& request) {
  return check_size("a key", request.key, limits::key_bytes);
}

inline Result<> check_bounds(const Put& put) {
  const Result<> key = check_size("a key", put.key, limits::key_bytes);
  return key ? check_size("a value", put.value, limits::value_bytes) : key;
}

inline Result<> check_bounds(const Scan& scan) {
  if (scan.limit < 0) return Failure{ErrorKind::invalid, "a scan's limit cannot be negative"};
  // One byte more, for the place just after the longest key.
  const auto& longer = scan.start.size() > scan.stop.size() ? scan.start : scan.stop;
  return check_size("a scan's bound", longer, limits::key_bytes + 1);
}

inline Result<> check_bounds(const TakeLock& call) {
  const Result<> key = check_size("a lock's name", call.lock.key, limits::key_bytes);
  return key ? check_size("a lock's bound", call.lock.stop.value_or(""), limits::key_bytes + 1)
             : key;
}

}  // namespace assent::rpc
