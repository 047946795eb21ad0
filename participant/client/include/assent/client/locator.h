#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <assent/rpc/link.h>

namespace assent::client {

/// One connection to each store, made when first needed. The coordinator is asked for the address
/// each time that a connection is made, since a store may move.
class Locator {
 public:
  Locator(io::Loop& loop, rpc::Link& coordinator) : loop_{loop}, coordinator_{coordinator} {}

  /// Null unless connected.
  rpc::Link* connected(const std::string& store);

  void connect(const std::string& store, Callback<rpc::Link*> done);

  void shut_down();

 private:
  struct Place {
    std::unique_ptr<rpc::Link> link;
    /// The coordinator's run that said that it serves the store itself.
    std::optional<Epoch> at_coordinator;
    std::vector<Callback<rpc::Link*>> waiting;
  };

  void on_located(const std::string& store, const Result<std::string>& address);
  void finish(const std::string& store, const Result<>& connection);

  io::Loop& loop_;
  rpc::Link& coordinator_;
  std::map<std::string, Place> places_;
};

}  // namespace assent::client
