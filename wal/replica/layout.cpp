#include "layout.h"

#include <limits>

namespace assent::replica {

std::string Keys::entry(std::int64_t number) const {
  return fmt::format("{}log/{:016x}", prefix_, number);
}

Etcd::Span Keys::entries_from(std::int64_t first, std::int64_t limit) const {
  return {entry(first), entry(std::numeric_limits<std::int64_t>::max()), limit};
}

}  // namespace assent::replica
