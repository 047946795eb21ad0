#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <assent/errors.h>
#include <assent/rpc/codec.h>
#include <assent/wal/disk.h>

/// What is read back has passed the disk's checksums, so it makes sense unless something is badly
/// wrong. If it does not, these throw: a server that is starting refuses, and a running one stops.
namespace assent::wal {

inline void check_stored(bool makes_sense, std::string_view otherwise) {
  if (!makes_sense)
    raise(fail(ErrorKind::invalid, "the data directory is damaged: {}; restore it from a backup",
               otherwise));
}

template <class T>
T read_stored(std::string_view bytes) {
  Result<T> value = rpc::decode<T>(bytes);
  check_stored(static_cast<bool>(value), "a record is unreadable");
  return std::move(*value);
}

inline std::string stored_number(std::int64_t number) {
  return ordered(static_cast<std::uint64_t>(number));
}

/// A missing one is zero.
inline std::int64_t read_number(const std::optional<std::string>& bytes) {
  check_stored(!bytes || bytes->size() == sizeof(std::int64_t), "a number is unreadable");
  return bytes ? static_cast<std::int64_t>(read_ordered(*bytes)) : 0;
}

}  // namespace assent::wal
