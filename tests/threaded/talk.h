#pragma once

#include <assent/conversations.h>
#include <assent/limits.h>
#include <assent/local/process.h>
#include <assent/server.h>

#include "support/matchers.h"

namespace assent {

/// An embedded coordinator with the queues "shop" and "bank".
class Talk : public testing::Test {
 protected:
  Talk() {
    talk.create_queue("shop");
    talk.create_queue("bank");
  }

  /// From the shop to the bank.
  Dialog open(const std::vector<std::string>& messages, const DialogOptions& options = {}) {
    return client.atomically(
        [&](Transaction& tx) {
          Dialog dialog = talk.begin_dialog(tx, "shop", "bank", options);
          for (const std::string& body : messages) talk.send(tx, dialog.id, body);
          return dialog;
        },
        {.retries = 0});
  }

  bool send(DialogId dialog, const std::string& body) {
    return client.atomically([&](Transaction& tx) { return talk.send(tx, dialog, body); },
                             {.retries = 0});
  }

  Batch take(const std::string& queue, const ReceiveOptions& options = {}) {
    return client.atomically([&](Transaction& tx) { return talk.receive(tx, queue, options); },
                             {.retries = 0});
  }

  static std::vector<std::string> bodies(const Batch& batch) {
    std::vector<std::string> all;
    std::ranges::transform(batch.messages, std::back_inserter(all), &Message::body);
    return all;
  }

  QueueSummary summary(const std::string& queue) {
    const std::vector<QueueSummary> all = talk.queues();
    return *std::ranges::find(all, queue, &QueueSummary::name);
  }

  void restart() {
    server.reset();
    client = server.emplace(scratch / "data").client();
  }

  local::Scratch scratch;
  std::optional<Server> server{std::in_place, scratch / "data"};
  Client client = server->client();
  Conversations talk{client};
};

}  // namespace assent
