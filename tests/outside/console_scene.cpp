// A busy deployment with one of each thing that can be stuck, for console_test.py to look at. It
// prints the console's URL, an operator's token and a reader's, and runs until its input ends.

#include <atomic>
#include <iostream>
#include <latch>
#include <list>
#include <thread>

#include <assent/admin.h>
#include <assent/conversations.h>
#include <assent/leases.h>
#include <assent/local/cluster.h>
#include <assent/logging.h>
#include <assent/shapes.h>
#include <assent/store.h>

namespace assent {
namespace {

using namespace std::chrono_literals;

/// It is put wherever users' text can go.
constexpr const char* markup = "<img src=x onerror=alert(1)>";
constexpr ScopeOptions patiently{.timeout = 1h, .retries = 0};

struct Order {
  std::string customer;
  int count = 1;
};
BOOST_DESCRIBE_STRUCT(Order, (), (customer, count))

class Scene {
 public:
  Scene() {
    Admin{client_}.create_credential({"viewer", CredentialRole::read_only}, scratch_ / "viewer");
    talk_.create_queue("invoices");
    talk_.create_queue("bank");
    leave_a_commit_waiting();
    deadlock();
    form_a_line();
    park_a_group();
    take_orders();
    Leases{client_}.lock("nightly-report", markup, {.max_duration = 1h});
    for (int teller = 0; teller < 4; ++teller) keep_transferring(fmt::format("account-{}", teller));
    std::cout << "http://" << http_.address() << "/\n"
              << local::read_file(cluster_.token_file()) << local::read_file(scratch_ / "viewer")
              << std::flush;
  }

 private:
  class Unwilling final : public Resource {
    Vote prepare(TxId /*tx*/) override { return Vote::yes; }
    void commit(TxId /*tx*/) override { throw std::runtime_error{"it is broken"}; }
    void abort(TxId /*tx*/) override {}
    std::vector<TxId> recover() override { return {}; }
  };

  void leave_a_commit_waiting() {
    Client service = cluster_.client();
    service.host("billing", Unwilling{}, {.hides_gap = true});
    service.atomically(
        [&](Transaction& tx) {
          Store{service, "east"}.add(tx, "carol", -5);
          tx.enlist("billing");
        },
        {.trace = Trace::parse("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")});
  }

  void deadlock() {
    std::latch both_hold{2};
    const auto cross = [&](const Store& first, const Store& second) {
      bool has_met = false;
      client_.atomically([&](Transaction& tx) {
        first.add(tx, markup, 1);
        if (!std::exchange(has_met, true)) both_hold.arrive_and_wait();
        second.add(tx, markup, 1);
      });
    };
    const std::jthread other{[&] { cross(east_, west_); }};
    cross(west_, east_);
  }

  void form_a_line() {
    east_.add(holder_, "alice", 1);
    const auto wait_for = [&](const Store& store, const char* key, const char* holding) {
      Transaction tx = client_.begin(patiently);
      west_.add(tx, holding, 1);
      threads_.emplace_back([&store, key, tx = std::move(tx)](const std::stop_token&) mutable {
        store.get(tx, key);
        tx.commit();
      });
    };
    wait_for(east_, "alice", "bob");
    wait_for(east_, "alice", "carol");
    wait_for(west_, "bob", markup);
    // The overview has room for the five oldest.
    std::this_thread::sleep_for(200ms);
    wait_for(west_, markup, "dave");
  }

  void park_a_group() {
    client_.atomically([&](Transaction& tx) {
      talk_.send(tx, talk_.begin_dialog(tx, "bank", "invoices").id, "a bad invoice");
    });
    threads_.emplace_back([&](const std::stop_token& stop) {
      int failures = 0;
      talk_.work("invoices",
                 [&](Transaction&, Batch&) {
                   if (++failures <= limits::failures_in_a_row) throw std::runtime_error{markup};
                 },
                 stop, {.concurrency = 1});
    });
  }

  Orchestration<Order> define() {
    using namespace shapes;
    const auto customer = [](const Order& order) { return order.customer; };
    const auto nothing = [](Transaction&, const Order&) {};
    const auto reserve = [this](Transaction&, const Order& order) {
      if (order.count > 5 && !is_restocked_.exchange(true))
        throw RetryTransactionException{"too few kettles"};
    };
    return long_running(
        "fulfil", atomic("reserve", reserve).options({.retries = 0}).compensation(nothing),
        decide("large order?", [](const Order& order) { return order.count > 5; })
            .then(atomic("give a discount", nothing))
            .otherwise(atomic("add postage", nothing)),
        send("charge", to("bank"), customer),
        receive("payment", reply_to("charge"), [](Order&, const Message&) {}),
        parallel("dispatch", atomic("ship", nothing), atomic("send the invoice", nothing)));
  }

  void take_orders() {
    client_.atomically([&](Transaction& tx) {
      flows_.start(tx, fulfil_, "order-1041", {"ann", 2});
      flows_.start(tx, fulfil_, "order-1042", {markup, 9});
      flows_.start(tx, fulfil_, std::string{markup} + "&\xff", {"bob", 1});
    });
    threads_.emplace_back([&](const std::stop_token& stop) { flows_.work(fulfil_, stop, 1); });
  }

  void keep_transferring(const std::string& account) {
    threads_.emplace_back([this, account](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        client_.atomically([&](Transaction& tx) {
          east_.add(tx, account, -1);
          west_.add(tx, account, 1);
        });
        std::this_thread::sleep_for(1ms);
      }
    });
  }

  local::Scratch scratch_;
  local::Port http_;
  local::Cluster cluster_{{"east", "west"}, {"--http", http_.address()}};
  Client client_ = cluster_.client();
  Store east_{client_, "east"};
  Store west_{client_, "west"};
  Conversations talk_{client_};
  Orchestrations flows_{client_};
  std::atomic<bool> is_restocked_ = false;
  Orchestration<Order> fulfil_ = define();
  std::list<std::jthread> threads_;
  /// Last, so that it lets the line go before the threads are joined.
  Transaction holder_ = client_.begin(patiently);
};

}  // namespace
}  // namespace assent

int main() {
  assent::logging::set_level(assent::logging::Level::error);
  const assent::Scene scene;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}
