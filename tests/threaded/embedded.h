#pragma once

#include <assent/local/process.h>
#include <assent/server.h>
#include <assent/store.h>

#include "support/matchers.h"

namespace assent {

/// An embedded coordinator with two stores, and a client of it.
class Embedded : public testing::Test {
 protected:
  static constexpr ScopeOptions once{.retries = 0};
  static constexpr ScopeOptions briskly{.retry_delay = 1ms};

  Store::Value read(const Store& store, const std::string& key) {
    return client.atomically([&](Transaction& tx) { return store.get(tx, key); }, {.timeout = 20s});
  }

  void write(const Store& store, const std::string& key, const std::string& value) {
    client.atomically([&](Transaction& tx) { store.put(tx, key, value); });
  }

  local::Scratch scratch;
  Server server{scratch / "data", {.stores = {"east", "west"}}};
  Client client = server.client();
  Store east{client, "east"};
  Store west{client, "west"};
};

}  // namespace assent
