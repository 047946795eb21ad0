#include <future>
#include <list>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include <assent/store.h>

#include "talk.h"

namespace assent {
namespace {

class Workers : public Talk {
 protected:
  using Step = std::function<void(Transaction&)>;

  /// Receives from the bank, and then fails in some way.
  void fail_once(const Step& trouble, Duration timeout = 30s) {
    const auto body = [&](Transaction& tx) {
      ASSERT_TRUE(talk.receive(tx, "bank", {.wait = 20s}));
      trouble(tx);
    };
    EXPECT_ANY_THROW(client.atomically(body, {.timeout = timeout, .retries = 0}));
  }

  static void choke(Transaction& /*tx*/) { throw std::runtime_error{"cannot parse it"}; }
};

TEST_F(Workers, AMessageThatAlwaysFailsIsSetAsideAcrossARestartAndOthersFlow) {
  const Dialog poisoned = open({"poison", "after it"});
  for (int time = 0; time < 5; ++time) {
    fail_once(choke);
    EXPECT_EQ(summary("bank").parked, time == 4 ? 1 : 0);
    if (time % 2 == 0) restart();
  }
  open({"sound"});
  send(poisoned.id, "and later");
  EXPECT_THAT(bodies(take("bank")), ElementsAre("sound"));
  EXPECT_FALSE(take("bank"));
  EXPECT_EQ(summary("bank").parked, 1);
  const ParkedGroup parked = talk.parked("bank").at(0);
  EXPECT_EQ(std::tie(parked.messages, parked.reason), std::tuple(3, "cannot parse it"));

  talk.unpark("bank", parked.group);
  EXPECT_THAT([&] { talk.unpark("bank", parked.group); }, ThrowsSaying<Error>("no parked group"));
  for (int time = 0; time < 5; ++time) fail_once(choke);
  talk.unpark("bank", parked.group, Discard::first_message);
  for (int time = 0; time < 4; ++time) fail_once(choke);
  EXPECT_THAT(bodies(take("bank", {.max_messages = 1})), ElementsAre("after it"));
  for (int time = 0; time < 5; ++time) fail_once(choke);
  talk.unpark("bank", parked.group, Discard::all_messages);
  EXPECT_EQ(summary("bank").messages + summary("bank").parked, 0);
}

TEST_F(Workers, TheMessageThatFailedIsDiscardedThoughAnotherHasOvertakenIt) {
  const auto ask = [&](int priority) {
    return client.atomically([&](Transaction& tx) {
      talk.send(tx, talk.begin_dialog(tx, "bank", "shop", {.group = "g", .priority = priority}).id,
                "");
    });
  };
  const auto answer = [&](const std::string& body) {
    send(take("shop").messages.at(0).dialog, body);
  };
  ask(5);
  answer("poison");
  for (int time = 0; time < 5; ++time) fail_once(choke);
  ask(9);
  answer("innocent");
  talk.unpark("bank", "g", Discard::first_message);
  EXPECT_THAT(bodies(take("bank")), ElementsAre("innocent"));
}

TEST_F(Workers, OnlyTheReceiversOwnFailuresCount) {
  open({"a"});
  const Store store{client, "main"};
  Transaction blocker = client.begin();
  store.put(blocker, "busy", "");
  talk.create_queue("shop", {.messages = 1});
  const auto send_to_shop = [&](Transaction& tx) {
    talk.send(tx, talk.begin_dialog(tx, "bank", "shop").id, "");
  };
  client.atomically(send_to_shop);
  for (int time = 0; time < 5; ++time) {
    fail_once([&](Transaction& tx) { store.get(tx, "busy"); }, 100ms);
    fail_once(send_to_shop);
    std::future<void> older;
    fail_once([&](Transaction& tx) {
      const std::string key = std::to_string(time);
      store.put(tx, key, "");
      older = std::async(std::launch::async, [&, key] { store.put(blocker, key, ""); });
      store.get(tx, "busy");
    });
    older.get();
  }
  EXPECT_EQ(summary("bank").parked, 0);

  fail_once([](Transaction&) { std::this_thread::sleep_for(400ms); }, 100ms);
  fail_once([&](Transaction& tx) {
    talk.send(tx, DialogId{2}, std::string(limits::value_bytes + 1, 'x'));
  });
  fail_once([](Transaction&) { throw RetryTransactionException{}; });
  fail_once(choke);
  {
    std::optional<Client> dying = server->client();
    Transaction tx = dying->begin();
    ASSERT_TRUE(Conversations{*dying}.receive(tx, "bank", {.wait = 20s}));
    dying.reset();
    EXPECT_TRUE(eventually([&] { return summary("bank").parked == 1; }));
  }
  EXPECT_THAT(talk.parked("bank").at(0).reason, HasSubstr("connection closed"));
}

TEST_F(Workers, AMessageThatKillsItsReceiverDoesNotTakeItsNeighboursWithIt) {
  for (const char* body : {"a", "poison", "b", "c"}) open({body});
  while (summary("bank").parked == 0) {
    std::optional<Client> process = server->client();
    std::list<Transaction> running;
    bool is_killed = false;
    while (const Batch batch = Conversations{*process}.receive(
               running.emplace_back(process->begin()), "bank", {.wait = 50ms}))
      is_killed = is_killed || batch.messages.at(0).body == "poison";
    if (is_killed) {
      process.reset();
    } else {
      for (Transaction& tx : running) tx.commit();
    }
  }
  while (const Batch batch = take("bank")) EXPECT_NE(batch.messages.at(0).body, "poison");
  EXPECT_EQ(summary("bank").messages, 1);
}

TEST_F(Workers, SuspectsKeepTheirPrioritiesAndTakeTurns) {
  open({"low"}, {.priority = 1});
  for (const char* body : {"x", "y"}) open({body}, {.priority = 9});
  for (int death = 0; death < 2; ++death) {
    std::optional<Client> process = server->client();
    Transaction tx = process->begin();
    for (int count = 0; count < 3; ++count)
      ASSERT_TRUE(Conversations{*process}.next_group(tx, "bank", 20s));
    process.reset();
  }
  Transaction stuck = client.begin();
  const std::string first = talk.receive(stuck, "bank", {.wait = 20s}).messages.at(0).body;
  EXPECT_FALSE(take("bank"));
  stuck.withdraw();
  const std::string second = take("bank", {.wait = 20s}).messages.at(0).body;
  EXPECT_THAT((std::vector{first, second}), testing::UnorderedElementsAre("x", "y"));
}

TEST_F(Workers, EndingTheDialogThatFailedClearsTheCount) {
  open({"poison"});
  Transaction look = client.begin();
  const DialogId poisoned = talk.receive(look, "bank").messages.at(0).dialog;
  look.withdraw();
  client.atomically(
      [&](Transaction& tx) { talk.begin_dialog(tx, "bank", "shop", {.related = poisoned}); });
  for (int time = 0; time < 5; ++time) fail_once(choke);
  EXPECT_EQ(summary("bank").parked, 1);
  client.atomically([&](Transaction& tx) { talk.end_dialog(tx, poisoned); });
  EXPECT_EQ(summary("bank").parked, 0);
}

TEST_F(Workers, HandleEachGroupAloneWithBoundedConcurrencyAndFindThePoison) {
  for (int group = 0; group < 20; ++group) open({"1", "2", group == 7 ? "poison" : "3", "4"});
  std::atomic<int> running = 0;
  const Store store{client, "main"};
  const auto handler = [&](Transaction& tx, Batch& batch) {
    EXPECT_LE(++running, 3);
    std::this_thread::sleep_for(1ms);
    --running;
    for (const Message& message : batch.messages) store.add(tx, "sum", std::stoi(message.body));
  };
  const std::jthread worker{
      [&](const std::stop_token& stop) { talk.work("bank", handler, stop, {.concurrency = 3}); }};
  ASSERT_TRUE(
      eventually([&] { return summary("bank").parked == 1 && summary("bank").messages == 2; }));
  talk.unpark("bank", talk.parked("bank").at(0).group, Discard::first_message);
  ASSERT_TRUE(eventually([&] { return summary("bank").messages == 0; }));
  EXPECT_EQ(client.atomically([&](Transaction& tx) { return store.get(tx, "sum"); }), "197");
}

TEST_F(Workers, CanBeCoroutines) {
  for (int group = 0; group < 50; ++group) open({"ping"});
  std::stop_source stop;
  int handled = 0;
  const std::function handler = [&](AsyncTransaction& tx, Batch& batch) -> Awaitable<> {
    co_await talk.send(tx, batch.messages.at(0).dialog, "pong");
    co_await talk.set_state(tx, "bank", batch.group, "answered");
    EXPECT_EQ(co_await talk.state(tx, "bank", batch.group), "answered");
    co_await talk.end_dialog(tx, batch.messages[0].dialog);
    if (++handled == 50) stop.request_stop();
  };
  boost::asio::io_context context;
  auto done = co_spawn(context, talk.async_work("bank", handler, stop.get_token()),
                       boost::asio::use_future);
  auto wrong = co_spawn(context, talk.async_work("nowhere", handler, stop.get_token()),
                        boost::asio::use_future);
  context.run();
  done.get();
  EXPECT_THAT([&] { wrong.get(); }, ThrowsSaying<Error>("no queue named"));
  EXPECT_EQ(summary("shop").messages, 100);
  EXPECT_THAT([&] { talk.work("nowhere", {}, {}); }, ThrowsSaying<Error>("no queue named"));
}

/// There are more groups than memory keeps.
TEST_F(Workers, ManyHalfEndedDialogsAreCountedServedOnceEachAndCanExpire) {
  constexpr int count = 32'000;
  const Dialog early = open({"early"}, {.group = "a"});
  const DialogId answering = take("bank").messages.at(0).dialog;
  for (int start = 0; start < count; start += 1000) {
    client.atomically([&](Transaction& tx) {
      for (int index = 0; index < 1000; ++index) {
        const Dialog dialog = talk.begin_dialog(tx, "bank", "shop");
        talk.send(tx, dialog.id, std::to_string(start + index));
        talk.end_dialog(tx, dialog.id);
      }
    });
  }
  EXPECT_EQ(summary("shop").half_ended, count);
  EXPECT_EQ(talk.expire_half_ended("shop", 0s), 0);

  std::multiset<std::string> seen;
  for (bool has_more = true; has_more;) {
    if (seen.size() == 15'000) send(answering, "behind the reader");
    if (seen.size() == 20'000) restart();
    client.atomically([&](Transaction& tx) {
      for (int index = 0; index < 1000 && has_more; ++index) {
        const Batch batch = talk.receive(tx, "shop");
        has_more = static_cast<bool>(batch);
        if (batch) seen.insert(batch.messages[0].body);
      }
    });
  }
  EXPECT_EQ(seen.size(), count + 1);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), count + 1);

  EXPECT_EQ(talk.expire_half_ended("shop", 1h), 0);
  EXPECT_EQ(talk.expire_half_ended("shop", 0s), count);
  EXPECT_EQ(summary("shop").dialogs, 1);
  EXPECT_TRUE(send(early.id, "still open"));
}

TEST_F(Workers, TheOldestMessageIsShown) {
  open({"old"});
  ASSERT_TRUE(eventually([&] { return summary("bank").oldest >= 2s; }));
  open({"new"});
  EXPECT_GE(summary("bank").oldest, 2s);
  const auto before = summary("bank").oldest;
  take("bank");
  EXPECT_LT(summary("bank").oldest, before);
}

}  // namespace
}  // namespace assent
