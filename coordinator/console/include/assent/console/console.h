#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <assent/client.h>
#include <assent/credentials.h>

namespace assent::console {

/// A server's HTTP port: the web console, /metrics, /healthz and /readyz. It runs on threads of its
/// own, and checks each request's credential before it uses `client` for it.
class Console {
 public:
  /// `client` is an operator's, of a coordinator or of a store. Throws `Error`.
  Console(Client client, std::string_view listen, const TlsOptions& tls);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  const std::string& url() const;

 private:
  class Site;
  std::unique_ptr<Site> site_;
};

}  // namespace assent::console
