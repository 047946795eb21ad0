#pragma once

#include <string_view>
#include <utility>

#include <assent/logging.h>
#include <assent/rpc/codec.h>

namespace assent::wal {

/// Decodes what this program stored. It has passed the disk's checksums, so it cannot be malformed
/// unless something is badly wrong.
template <class T>
T read_stored(std::string_view bytes) {
  Result<T> value = rpc::decode<T>(bytes);
  if (!value) {
    logging::stop_process("a stored record is unreadable: " + value.failure().message);
  }
  return std::move(*value);
}

}  // namespace assent::wal
