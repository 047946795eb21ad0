// Fulfils orders: reserves stock in a store, asks a bank over a dialog, and books a parcel in
// PostgreSQL. A declined payment is compensated, and an order that finds too little stock is
// suspended until an operator resumes it. `examples/run order_fulfilment` places three from the
// shell. Usage: order_fulfilment COORDINATOR POSTGRES_URL

#include <iostream>
#include <thread>

#include <assent/conversations.h>
#include <assent/postgres.h>
#include <assent/shapes.h>
#include <assent/store.h>

using namespace std::chrono_literals;
using assent::Message;
using assent::Transaction;

namespace {

struct Order {
  std::string customer;
  std::string item = "kettles";
  int count = 1;
  std::string receipt;
};
BOOST_DESCRIBE_STRUCT(Order, (), (customer, item, count, receipt))

assent::Orchestration<Order> define(const assent::Store& stock, const assent::Postgres& shipping) {
  const auto customer = [](const Order& order) { return order.customer; };
  const auto reserve = [&](Transaction& tx, const Order& order) {
    if (stock.add(tx, order.item, -order.count) < 0)
      throw assent::RetryTransactionException{"too few " + order.item};
  };
  const auto put_back = [&](Transaction& tx, const Order& order) {
    stock.add(tx, order.item, order.count);
  };
  const auto keep_receipt = [](Order& order, const Message& reply) { order.receipt = reply.body; };
  const auto book_parcel = [&](Transaction& tx, const Order& order, std::string_view id) {
    shipping.execute(tx, "INSERT INTO parcels VALUES ($1, $2)", id, order.item);
  };

  using namespace assent::shapes;
  return long_running("fulfil", lock("one order for each customer", customer),
                      atomic("reserve", reserve)
                          .options({.retries = 2, .retry_delay = 100ms})
                          .compensation(put_back),
                      send("charge", to("bank"), customer),
                      receive("payment", reply_to("charge"), keep_receipt).timeout(1h),
                      atomic("ship", book_parcel))
      .on<assent::DialogEnded>(compensate("undo"),
                               terminate("give up", "the payment was declined"));
}

void run_bank(const assent::Conversations& talk, const std::stop_token& stop) {
  const auto answer = [&](Transaction& tx, assent::Batch& batch) {
    const Message& charge = batch.messages.front();
    if (charge.body == "debtor") return talk.end_with_error(tx, charge.dialog, 402, "no funds");
    talk.send(tx, charge.dialog, "paid by " + charge.body);
    talk.end_dialog(tx, charge.dialog);
  };
  talk.work("bank", answer, stop);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument{"give a coordinator's address and a database's URL"};
  assent::Client client{argv[1]};
  const assent::Conversations talk{client};
  talk.create_queue("bank");
  const std::jthread bank{[&](const std::stop_token& stop) { run_bank(talk, stop); }};

  const assent::Store stock{client, "main"};
  const assent::Postgres shipping{client, "shipping", argv[2]};
  // Until it is killed, which loses nothing.
  assent::Orchestrations{client}.work(define(stock, shipping), std::stop_token{});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
