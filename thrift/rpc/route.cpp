#include <fmt/ranges.h>

#include <assent/rpc/credential.h>
#include <assent/rpc/route.h>
#include <assent/rpc/server.h>

namespace assent::rpc {

using Dialed = Callback<std::unique_ptr<io::Stream>>;

Dial dial_to(io::Loop& loop, const io::Address& address, const io::ClientTls& tls) {
  return [&loop, address, tls](Dialed done) {
    loop.dial(address, [&loop, tls, host = address.host, done = std::move(done)](
                           Result<std::unique_ptr<io::Stream>> stream) mutable {
      if (stream) *stream = tls.connect(loop, std::move(*stream), host);
      done(std::move(stream));
    });
  };
}

Route route_over_network(io::Loop& loop, std::string_view what,
                         const std::vector<io::Address>& addresses,
                         std::function<Result<std::string>()> credential, io::ClientTls tls) {
  Route route{.credential = std::move(credential), .tls = std::move(tls)};
  std::vector<std::string> places;
  for (const io::Address& address : addresses) {
    places.push_back(to_string(address));
    route.ways.push_back(dial_to(loop, address, route.tls));
  }
  route.description = fmt::format("{} at {}", what, fmt::join(places, ","));
  return route;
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
  Dial dial = [server = std::move(server)](Dialed done) {
    if (const auto alive = server.lock()) return done(alive->connect());
    done(Failure{ErrorKind::invalid, "its Server has been destroyed"});
  };
  return {.description = "the embedded coordinator",
          .ways = {std::move(dial)},
          .credential = [credential = std::move(credential)] { return credential; }};
}

Route to_any_node(Route route) {
  route.purpose = {.any_node = true};
  return route;
}

}  // namespace assent::rpc
