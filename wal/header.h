#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include <assent/ids.h>
#include <assent/io/loop.h>

namespace assent::wal {

/// What a log says of itself.
struct Header {
  static constexpr std::string_view key = "header";

  std::int32_t format = 0;
  LogId identity{};
  std::string owner;
  std::chrono::microseconds restored_at{};
  /// A restore has begun, and not finished.
  bool is_partial = false;
};
BOOST_DESCRIBE_STRUCT(Header, (), (format, identity, owner, restored_at, is_partial))

inline LogId new_identity(io::Loop& loop) {
  return static_cast<LogId>(loop.random() >> 1U | 1U);
}

}  // namespace assent::wal
