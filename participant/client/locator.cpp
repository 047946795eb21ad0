#include <assent/client/locator.h>

namespace assent::client {

rpc::Link* Locator::connected(const std::string& store) {
  const auto found = places_.find(store);
  if (found == places_.end()) return nullptr;
  const Place& place = found->second;
  if (place.link && place.link->welcome() != nullptr) return place.link.get();
  const rpc::Welcome* const welcome = coordinator_.welcome();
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
  place.link = std::make_unique<rpc::Link>(
      loop_, rpc::route_to_store(
                 loop_, store, *parsed, [token = coordinator_.credential()] { return token; },
                 coordinator_.route().tls));
  place.link->connect([this, store](const Result<>& connection) { finish(store, connection); });
}

void Locator::finish(const std::string& store, const Result<>& connection) {
  for (auto& done : std::exchange(places_[store].waiting, {})) {
    done(connection ? Result{connected(store)} : connection.failure());
  }
}

}  // namespace assent::client
