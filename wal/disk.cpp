#include <boost/endian/conversion.hpp>

#include <assent/logging.h>
#include <assent/wal/disk.h>

namespace assent::wal {

void scan_through(const Changes& changes, std::string_view start, std::string_view stop,
                  absl::FunctionRef<void(Visitor)> scan_beneath, Visitor visit) {
  auto change = changes.lower_bound(start);
  bool wants_more = true;
  const auto show_change = [&] {
    const auto& [key, value] = *change++;
    if (value) wants_more = visit(key, *value);
  };
  const auto show_changes_before = [&](std::string_view key) {
    while (wants_more && change != changes.end() && change->first < key) show_change();
  };

  scan_beneath([&](std::string_view key, std::string_view value) {
    show_changes_before(key);
    if (!wants_more) return false;
    if (change != changes.end() && change->first == key) {
      show_change();
    } else {
      wants_more = visit(key, value);
    }
    return wants_more;
  });
  show_changes_before(stop);
}

void overwrite(Changes& changes, Changes later) {
  changes.merge(later);
  for (auto& [key, value] : later) changes[key] = std::move(value);
}

std::string ordered(std::uint64_t number) {
  std::string bytes(sizeof number, '\0');
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(bytes.data()), number);
  return bytes;
}

std::uint64_t read_ordered(std::string_view bytes) {
  invariant(bytes.size() >= sizeof(std::uint64_t), "a stored number has eight bytes");
  return boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(bytes.data()));
}

}  // namespace assent::wal
