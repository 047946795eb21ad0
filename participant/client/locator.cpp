#include <assent/client/locator.h>

namespace assent::client {

rpc::Link* Locator::connected(const std::string& store) {
  const auto found = places_.find(store);
  if (found == places_.end()) return nullptr;
  const Place& place = found->second;
  const rpc::Welcome* const welcome = coordinator_.welcome();
  // The store knows this client by a credential of one log.
  if (place.link && place.link->welcome() != nullptr &&
      (welcome == nullptr || welcome->log == place.link->route().purpose->log))
    return place.link.get();
  return welcome != nullptr && welcome->epoch == place.at_coordinator ? &coordinator_ : nullptr;
}

void Locator::connect(const std::string& store, Callback<rpc::Link*> done) {
  if (rpc::Link* const link = connected(store)) return done(link);
  Place& place = places_[store];
  place.waiting.push_back(std::move(done));
  if (place.waiting.size() > 1) return;
  coordinator_.call(rpc::Locate{store}, [this, store](const Result<std::string>& address) {
    on_located(store, address);
  });
}

void Locator::shut_down() {
  for (auto& [store, place] : places_) {
    if (place.link) place.link->shut_down();
  }
}

void Locator::on_located(const std::string& store, const Result<std::string>& address) {
  if (!address) return finish(store, address.failure());
  Place& place = places_[store];
  if (address->empty()) {
    place.at_coordinator = coordinator_.welcome()->epoch;
    return finish(store, {});
  }
  const Result<io::Address> parsed = io::parse_address(*address);
  if (!parsed) return finish(store, parsed.failure());
  rpc::Route route = rpc::route_to_store(
      loop_, store, *parsed, [token = coordinator_.credential()] { return token; },
      coordinator_.route().tls);
  route.purpose = {coordinator_.welcome()->log};
  if (place.link)
    place.link->shut_down({ErrorKind::unavailable, "the coordinator has another log now"});
  place.link = std::make_unique<rpc::Link>(loop_, std::move(route));
  place.link->connect([this, store](const Result<>& connection) { finish(store, connection); });
}

void Locator::finish(const std::string& store, const Result<>& connection) {
  for (auto& done : std::exchange(places_[store].waiting, {})) {
    rpc::Link* const link = connection ? connected(store) : nullptr;
    if (link != nullptr) {
      done(link);
    } else {
      done(connection ? fail(ErrorKind::unavailable, "lost the connection to \"{}\"", store)
                      : connection.failure());
    }
  }
}

}  // namespace assent::client
