#include <absl/strings/str_split.h>

#include <assent/io/address.h>
#include <assent/text.h>

namespace assent::io {

Result<Address> parse_address(std::string_view text) {
  text = text::trimmed(text);
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const auto port = text::parse_integer<std::uint16_t>(text.substr(colon + 1));
  if (colon == std::string_view::npos || host.empty() || !port || text::printable(host) != host ||
      host.contains('/')) {
    return fail(ErrorKind::invalid, "{} is not an address; write HOST:PORT, like localhost:7460",
                text::quoted(text));
  }
  return Address{std::string{host}, *port};
}

Result<std::vector<Address>> parse_addresses(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string{text}, ',');
  std::vector<Address> addresses;
  for (const std::string& part : parts) {
    Result<Address> address = parse_address(part);
    if (!address) return address.failure();
    addresses.push_back(std::move(*address));
  }
  return addresses;
}

Result<Address> check_dialable(Address address) {
  if (address.host != "0.0.0.0" && address.host != "::") return address;
  return fail(ErrorKind::invalid, "others cannot dial {}; say where they can (--advertise)",
              to_string(address));
}

std::string to_string(const Address& address) {
  const bool is_ipv6 = address.host.contains(':');
  return is_ipv6 ? fmt::format("[{}]:{}", address.host, address.port)
                 : fmt::format("{}:{}", address.host, address.port);
}

}  // namespace assent::io
