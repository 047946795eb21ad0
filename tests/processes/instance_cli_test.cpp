// Blocking workers, and the operators' tools, against a real server.

#include <boost/json.hpp>

#include <assent/conversations.h>
#include <assent/local/cluster.h>
#include <assent/shapes.h>
#include <assent/store.h>

#include "support/matchers.h"

namespace assent {
namespace {

namespace json = boost::json;

struct Payment {
  int amount = 0;
  bool waits = false;
  std::string note;
};
BOOST_DESCRIBE_STRUCT(Payment, (), (amount, waits, note))

class Payments : public testing::Test {
 protected:
  Orchestration<Payment> define() {
    using namespace shapes;
    const auto own_id = [](const Payment&, std::string_view id) { return std::string{id}; };
    const auto pay = [this](Transaction& tx, const Payment& payment) {
      tx.before_commit([&](Transaction& last) { store.add(last, "count", 1); });
      store.add(tx, "paid", payment.amount);
      if (payment.amount < 0 && is_strict) throw std::range_error{"it is negative"};
      if (payment.amount == 1) client.atomically([](Transaction&) {});
      if (payment.amount == 2) tx.commit();
    };
    return long_running("pay", lock("lock", own_id), atomic("transfer", pay),
                        decide("waits?", [](const Payment& payment) { return payment.waits; })
                            .then(receive("thanks", event("thanks", own_id),
                                          [](Payment& payment, const Message& event) {
                                            payment.note = event.body;
                                          })));
  }

  json::object say(const std::string& line) {
    shell.write(line + '\n');
    return json::parse(shell.read_line().value_or("")).as_object();
  }

  std::string tool(std::vector<std::string> words, int status = 0) {
    words.insert(words.begin(), {assent, "instance"});
    local::Process process{cluster.aimed(words)};
    std::string output;
    while (const auto line = process.read_line()) output += *line + '\n';
    EXPECT_EQ(process.wait(), status);
    return output;
  }

  Instance run(const std::string& id, const Payment& payment, Duration wait = 1min) {
    client.atomically([&](Transaction& tx) { flows.start(tx, pay, id, payment); });
    return flows.await("pay", id, wait);
  }

  Store::Value read(const char* key) {
    return client.atomically([&](Transaction& tx) { return store.get(tx, key); });
  }

  local::Cluster cluster;
  std::string assent = local::sibling_program("assent");
  local::Process shell{cluster.aimed({assent, "shell", "--json"})};
  Client client = cluster.client();
  Store store{client, "main"};
  Orchestrations flows{client};
  std::atomic<bool> is_strict = true;
  Orchestration<Payment> pay = define();
  std::jthread workers{[this](const std::stop_token& stop) { flows.work(pay, stop, 3); }};
};

TEST_F(Payments, BlockingScopesAreScopesLikeAnyOther) {
  EXPECT_EQ(run("fine", {30}).status, InstanceStatus::finished);
  EXPECT_THAT(run("nests", {1}).reason, HasSubstr("do not nest"));
  EXPECT_THAT(run("commits", {2}).reason, HasSubstr("do not call commit"));
  EXPECT_EQ(std::tuple(read("paid"), read("count")), std::tuple("30", "1"));
  EXPECT_THAT([&] { std::ignore = flows.async_work(pay, {}); },
              ThrowsSaying<Error>("\"transfer\" would block the executor"));
}

TEST_F(Payments, TheShellStartsPublishesAndAwaitsThroughAKill) {
  run("first", {10});
  const std::string start = R"(start pay 'a b' '{"amount": 5, "waits": true}')";
  EXPECT_EQ(say(start).at("is_new"), true);
  EXPECT_EQ(say(start).at("is_new"), false);
  EXPECT_EQ(say("await pay 'a b' --wait 50ms").at("error"), "timeout");
  EXPECT_EQ(say("publish pay thanks 'a b' 'much obliged'").at("ok"), true);
  cluster.stop(local::Cluster::coordinator);
  cluster.start(local::Cluster::coordinator);
  const json::object result = say("await pay 'a b'");
  EXPECT_EQ(result.at("status"), "finished");
  EXPECT_EQ(result.at("state").at("note"), "much obliged");
  EXPECT_EQ(read("paid"), "15");

  for (const auto& [line, complaint] : {std::pair{"start typo 1", "no orchestration named"},
                                        {"start pay 1 {\"amount\":1}", "single quotes"},
                                        {"start pay 1 5", "a JSON object"},
                                        {"start pay ''", "cannot be empty"},
                                        {"await pay nobody", "has no instance"}})
    EXPECT_THAT(say(line).at("message").as_string().c_str(), HasSubstr(complaint));
}

TEST_F(Payments, EventsThatNoInstanceHasTakenAreListedUntilTheyAreDropped) {
  run("waiting", {10, true}, 0s);
  ASSERT_TRUE(eventually([&] { return tool({"list", "--at", "thanks"}).contains("waiting"); }));
  EXPECT_EQ(tool({"events", "pay"}), "no events are waiting\n");

  constexpr std::size_t more_than_a_page = 2500;
  client.atomically([&](Transaction& tx) {
    for (std::size_t key = 0; key < more_than_a_page; ++key)
      flows.publish(tx, "pay", "other", std::to_string(key), "");
    for (const char* body : {"one", "two"}) flows.publish(tx, "pay", "thanks", "a/b", body);
  });
  EXPECT_EQ(flows.events("pay").size(), more_than_a_page + 1);
  EXPECT_THAT(tool({"events", "pay", "--json"}),
              HasSubstr(R"({"type":"thanks","key":"a/b","count":2})"));
  for (const char* key : {"a/b", "waiting"}) tool({"drop-events", "pay", "thanks", key});
  EXPECT_THAT(tool({"events", "pay"}), Not(HasSubstr("thanks")));
  tool({"events", "typo"}, 1);

  // One that was waiting still is.
  EXPECT_EQ(say("publish pay thanks waiting ta").at("ok"), true);
  EXPECT_EQ(flows.await("pay", "waiting", 1min).status, InstanceStatus::finished);
}

TEST_F(Payments, AnInstancesDialogsCannotBeExpiredUnderIt) {
  run("first", {10});
  EXPECT_THAT([&] { Conversations{client}.expire_half_ended("orchestration.pay", 0s); },
              ThrowsSaying<Error>("an instance ends its own dialogs"));
}

TEST_F(Payments, OperatorsListShowResumeAndTerminateSinglyOrByFilter) {
  for (const char* id : {"eu-1", "eu-2", "us-1", "us-2"}) run(id, {-10});
  run("waiting", {10, true}, 0s);
  ASSERT_TRUE(eventually([&] { return tool({"list", "--at", "thanks"}).contains("waiting"); }));
  EXPECT_EQ(json::parse(tool({"list", "pay", "--status", "Suspended", "--json"})).as_array().size(),
            4);
  EXPECT_THAT(tool({"show", "pay", "us-1"}),
              AllOf(HasSubstr("suspended: no handler caught: it is negative"),
                    HasSubstr("pay, transfer"), HasSubstr(R"({"amount":-10,)"),
                    HasSubstr("attempts  1"), HasSubstr("locked in \"lock\"")));

  is_strict = false;
  tool({"resume", "pay"}, 1);
  tool({"resume", "pay", "waiting"}, 1);
  EXPECT_EQ(tool({"terminate", "pay", "us-1", "--reason", "fraud"}), "instances terminated: 1\n");
  EXPECT_EQ(tool({"resume", "pay", "--prefix", "eu-"}), "instances resumed: 2\n");
  for (const char* id : {"eu-1", "eu-2"})
    EXPECT_EQ(flows.await("pay", id, 1min).status, InstanceStatus::finished);
  EXPECT_EQ(tool({"terminate", "pay", "--all", "--json"}), "{\"ok\":true,\"terminated\":2}\n");
  EXPECT_EQ(flows.show("pay", "us-1").reason, "fraud");
  EXPECT_EQ(read("paid"), "-10");
  EXPECT_TRUE(eventually([&] { return Leases{client}.list().empty(); }));
}

}  // namespace
}  // namespace assent
