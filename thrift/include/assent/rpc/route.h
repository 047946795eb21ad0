#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <assent/io/tls.h>
#include <assent/rpc/messages.h>

namespace assent::rpc {

class Server;

using Dial = std::function<void(Callback<std::unique_ptr<io::Stream>>)>;

/// How to reach a server.
struct Route {
  /// For messages, such as "the coordinator at localhost:7460".
  std::string description;
  /// At least one. Several lead to the nodes of a group, of which one at a time lets clients in.
  std::vector<Dial> ways;
  /// Asked at each connection, since a server's first start may be what makes the credential.
  std::function<Result<std::string>()> credential;
  /// For the stores that the server names, too.
  io::ClientTls tls;
  std::optional<Purpose> purpose;
  /// Each way always leads to the same node, so one that was silent is likely to be so again.
  bool has_fixed_ways = true;
};

Dial dial_to(io::Loop& loop, const io::Address& address, const io::ClientTls& tls);

/// `what` is the start of the description.
Route route_over_network(io::Loop& loop, std::string_view what,
                         const std::vector<io::Address>& addresses,
                         std::function<Result<std::string>()> credential, io::ClientTls tls = {});

/// To a store, which is shown a pass and not the token that `credential` gives.
Route route_to_store(io::Loop& loop, const std::string& name, const io::Address& address,
                     std::function<Result<std::string>()> credential, io::ClientTls tls);

/// To a server on the same loop, for as long as it exists.
Route route_in_process(std::weak_ptr<Server> server);

/// The same route, on which a node that does not lead its group will do.
Route to_any_node(Route route);

}  // namespace assent::rpc
