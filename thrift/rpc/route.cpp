#include <absl/strings/str_join.h>

#include <assent/rpc/credential.h>
#include <assent/rpc/link.h>
#include <assent/rpc/server.h>

namespace assent::rpc {
namespace {

using Dialed = Callback<std::unique_ptr<io::Stream>>;

void dial_in_turn(io::Loop& loop, std::vector<io::Address> addresses, const io::ClientTls& tls,
                  Dialed done) {
  const io::Address first = addresses.front();
  addresses.erase(addresses.begin());
  loop.dial(first, [&loop, tls, host = first.host, others = std::move(addresses),
                    done = std::move(done)](Result<std::unique_ptr<io::Stream>> stream) mutable {
    if (stream) return done(tls.connect(loop, std::move(*stream), host));
    if (others.empty()) return done(std::move(stream));
    dial_in_turn(loop, std::move(others), tls, std::move(done));
  });
}

}  // namespace

Route route_over_network(io::Loop& loop, std::string_view what, std::vector<io::Address> addresses,
                         std::function<Result<std::string>()> credential, io::ClientTls tls) {
  const std::string listed = absl::StrJoin(
      addresses, ",",
      [](std::string* out, const io::Address& address) { *out += to_string(address); });
  return {.description = fmt::format("{} at {}", what, listed),
          .dial = [&loop, tls, addresses = std::move(addresses)](
                      Dialed done) { dial_in_turn(loop, addresses, tls, std::move(done)); },
          .credential = std::move(credential),
          .tls = std::move(tls)};
}

Route route_to_store(io::Loop& loop, const std::string& name, const io::Address& address,
                     std::function<Result<std::string>()> credential, io::ClientTls tls) {
  const auto pass = [name, credential = std::move(credential)]() -> Result<std::string> {
    Result<std::string> token = credential();
    return token ? Secret::of(*token).pass(name) : token;
  };
  return route_over_network(loop, fmt::format("the store \"{}\"", name), {address}, pass,
                            std::move(tls));
}

Route route_in_process(std::weak_ptr<Server> server) {
  std::string credential = server.lock()->token();
  return {.description = "the embedded coordinator",
          .dial =
              [server = std::move(server)](Dialed done) {
                if (const auto alive = server.lock()) return done(alive->connect());
                done(Failure{ErrorKind::invalid, "its Server has been destroyed"});
              },
          .credential = [credential = std::move(credential)] { return credential; }};
}

}  // namespace assent::rpc
