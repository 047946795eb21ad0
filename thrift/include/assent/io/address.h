#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <assent/result.h>

namespace assent::io {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  friend bool operator==(const Address&, const Address&) = default;
};

/// Reads HOST:PORT, with an IPv6 host in brackets.
Result<Address> parse_address(std::string_view text);

/// Reads a comma-separated list of at least one address.
Result<std::vector<Address>> parse_addresses(std::string_view text);

std::string to_string(const Address& address);

/// Refuses one that is only good for listening on, such as 0.0.0.0.
Result<Address> check_dialable(Address address);

/// Whether a listener there could be reached only from this machine. It may wait for DNS, and
/// throws `Error` if there is no such host.
bool is_loopback(const Address& listen);

}  // namespace assent::io
