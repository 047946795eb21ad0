// Two services in one transaction. The token travels in an ordinary request, here over a Unix
// socket. The billing service is written with coroutines, and the order service blocks.
//
//     assent serve &
//     shared_transaction billing SOCKET &
//     shared_transaction orders SOCKET

#include <iostream>
#include <string>

#include <boost/asio.hpp>

#include <assent/store.h>

namespace {

namespace asio = boost::asio;
using Local = asio::local::stream_protocol;

/// Answers requests of the form "TOKEN PRICE", from one caller.
assent::Awaitable<> serve_billing(assent::Client& client, std::string path) {
  constexpr std::int64_t credit_limit = 100;
  const assent::Store accounts{client, "main"};
  Local::acceptor acceptor{co_await asio::this_coro::executor, path};
  Local::socket caller = co_await acceptor.async_accept(asio::use_awaitable);

  asio::streambuf input;
  boost::system::error_code closed;
  while (co_await async_read_until(caller, input, '\n',
                                   redirect_error(asio::use_awaitable, closed)) > 0) {
    std::string token;
    std::int64_t price = 0;
    (std::istream{&input} >> token >> price).ignore();

    std::string reply = "ok\n";
    try {
      co_await client.async_join(token, [&](assent::AsyncTransaction& tx) -> assent::Awaitable<> {
        const std::int64_t owed = co_await accounts.add(tx, "owed", price);
        if (owed > credit_limit) throw std::runtime_error{"over the credit limit"};
      });
    } catch (const std::exception& error) {
      reply = error.what() + std::string{"\n"};
    }
    co_await async_write(caller, asio::buffer(reply), asio::use_awaitable);
  }
}

void place_orders(assent::Client& client, const std::string& path) {
  const assent::Store shop{client, "main"};
  Local::iostream billing{Local::endpoint{path}};

  for (const int price : {60, 70}) {
    try {
      client.atomically([&](assent::Transaction& tx) {
        shop.add(tx, "orders", 1);
        billing << tx.token() << ' ' << price << '\n' << std::flush;
        std::string reply = "billing did not answer";
        if (!std::getline(billing, reply) || reply != "ok") throw std::domain_error{reply};
      });
      std::cout << "ordered for " << price << '\n';
    } catch (const std::domain_error& refusal) {
      std::cout << "not ordered for " << price << ": " << refusal.what() << '\n';
    }
  }

  client.atomically([&](assent::Transaction& tx) {
    for (const assent::Row& row : shop.scan(tx, "", ""))
      std::cout << row.key << ": " << row.value << '\n';
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3)
    throw std::invalid_argument{"usage: shared_transaction billing|orders SOCKET [COORDINATOR]"};
  assent::Client client{argc > 3 ? argv[3] : assent::default_coordinator};
  if (std::string{argv[1]} == "orders") {
    place_orders(client, argv[2]);
  } else {
    asio::io_context context;
    auto finished = co_spawn(context, serve_billing(client, argv[2]), asio::use_future);
    context.run();
    finished.get();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
