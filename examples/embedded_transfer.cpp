// A coordinator and two stores inside this process: there is no server to start.
//
//     embedded_transfer DATA_DIRECTORY

#include <iostream>

#include <assent/server.h>
#include <assent/store.h>

namespace {

struct InsufficientFunds : std::runtime_error {
  using runtime_error::runtime_error;
};

void run(const char* data) {
  const assent::Server server{data, {.stores = {"east", "west"}}};
  assent::Client client = server.client();
  const assent::Store east{client, "east"};
  const assent::Store west{client, "west"};

  client.atomically([&](assent::Transaction& tx) {
    east.put(tx, "alice", "100");
    west.put(tx, "bob", "0");
  });

  for (const int amount : {30, 500}) {
    try {
      // Returning commits, and throwing aborts.
      const auto left = client.atomically([&](assent::Transaction& tx) {
        west.add(tx, "bob", amount);
        const auto balance = east.add(tx, "alice", -amount);
        if (balance < 0) throw InsufficientFunds{"alice cannot pay " + std::to_string(amount)};
        return balance;
      });
      std::cout << "paid " << amount << "; alice has " << left << '\n';
    } catch (const InsufficientFunds& refusal) {
      std::cout << refusal.what() << '\n';
    }
  }

  const auto bob = client.atomically([&](assent::Transaction& tx) { return west.get(tx, "bob"); });
  std::cout << "bob has " << bob.value_or("nothing") << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  run(argc > 1 ? argv[1] : "example-data");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
