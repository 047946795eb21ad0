#include "url.h"

#include <map>

#include <absl/strings/match.h>
#include <boost/url/parse.hpp>

namespace assent::mariadb {

std::optional<Url> Url::parse(std::string_view text) {
  const auto parsed = boost::urls::parse_uri(text);
  if (!parsed || parsed->has_fragment() || parsed->segments().size() != 1) return std::nullopt;
  const std::string scheme = parsed->scheme();
  if (!absl::EqualsIgnoreCase(scheme, "mariadb") && !absl::EqualsIgnoreCase(scheme, "mysql"))
    return std::nullopt;

  Url url{parsed->user(), parsed->password(), parsed->host_address(), parsed->port_number(),
          parsed->segments().front()};
  if (url.database.empty() || url.database.contains('@') || (parsed->has_port() && url.port == 0))
    return std::nullopt;

  const std::map<std::string, std::string*> options{
      {"user", &url.user},     {"password", &url.password}, {"socket", &url.socket},
      {"ssl-ca", &url.ssl_ca}, {"ssl-cert", &url.ssl_cert}, {"ssl-key", &url.ssl_key}};
  for (const auto& given : parsed->params()) {
    const auto option = options.find(given.key);
    if (option == options.end()) return std::nullopt;
    *option->second = given.value;
  }
  if (url.user.contains(':')) return std::nullopt;
  return url;
}

}  // namespace assent::mariadb
