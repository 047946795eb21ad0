#include <future>

#include <assent/conversations.h>
#include <assent/store.h>

#include "talk.h"

namespace assent {
namespace {

class Dialogs : public Talk {};

TEST_F(Dialogs, DeliverEachWayInOrderOnceTheyCommit) {
  Transaction tx = client.begin();
  const Dialog ask = talk.begin_dialog(tx, "shop", "bank");
  talk.send(tx, ask.id, "one", "order");
  talk.send(tx, ask.id, std::string{"t\0o", 3});
  EXPECT_FALSE(take("bank"));
  tx.commit();

  const Batch asked = take("bank");
  ASSERT_THAT(bodies(asked), ElementsAre("one", std::string{"t\0o", 3}));
  const Message& first = asked.messages[0];
  EXPECT_EQ(std::tie(first.type, first.sequence, first.sender, first.group),
            std::tuple("order", 1, "shop", asked.group));
  EXPECT_EQ(asked.messages[1].sequence, 2);
  EXPECT_NE(asked.group, ask.group);
  EXPECT_FALSE(take("bank"));

  send(first.dialog, "yes");
  const Batch answered = take("shop");
  EXPECT_THAT(bodies(answered), ElementsAre("yes"));
  EXPECT_EQ(answered.group, ask.group);
  EXPECT_EQ(answered.messages[0].dialog, ask.id);
}

TEST_F(Dialogs, AnAbortSendsNothingAndPutsMessagesBack) {
  const Dialog dialog = open({"1", "2", "3"});
  Transaction tx = client.begin();
  const Dialog stillborn = talk.begin_dialog(tx, "shop", "bank");
  talk.send(tx, dialog.id, "never");
  EXPECT_THAT(bodies(talk.receive(tx, "bank", {.max_messages = 2})), ElementsAre("1", "2"));
  EXPECT_THAT(bodies(talk.receive(tx, "bank")), ElementsAre("3"));
  EXPECT_FALSE(talk.receive(tx, "bank"));
  tx.abort();

  send(dialog.id, "4");
  const Batch again = take("bank");
  EXPECT_THAT(bodies(again), ElementsAre("1", "2", "3", "4"));
  EXPECT_EQ(again.messages.back().sequence, 4);
  EXPECT_THAT([&] { send(stillborn.id, ""); }, ThrowsSaying<Error>("there is no dialog"));
}

TEST_F(Dialogs, ShareAGroupByNameOrByRelationAndNeverWithTheOtherSide) {
  const Dialog first = open({"a"}, {.group = "order-7"});
  const Dialog second = open({"b"}, {.related = first.id});
  EXPECT_EQ(second.group, "order-7");
  const Batch a = take("bank");
  const Batch b = take("bank");
  EXPECT_NE(a.group, b.group);
  send(b.messages[0].dialog, "B");
  send(a.messages[0].dialog, "A");
  EXPECT_THAT(bodies(take("shop")), ElementsAre("B", "A"));
  EXPECT_THAT([&] { open({}, {.related = a.messages[0].dialog}); },
              ThrowsSaying<Error>("groups are not shared"));
  EXPECT_THAT([&] { open({}, {.group = a.group}); }, ThrowsSaying<Error>("the server's to give"));
}

TEST_F(Dialogs, MoveWithTheirMessages) {
  const Dialog first = open({"a"}, {.group = "one"});
  const Dialog second = open({"b"}, {.group = "two"});
  for (int count = 0; count < 2; ++count) send(take("bank").messages.at(0).dialog, "reply");
  client.atomically([&](Transaction& tx) { talk.move_dialog(tx, first.id, "two"); });
  EXPECT_THAT(
      [&] { client.atomically([&](Transaction& tx) { talk.move_dialog(tx, second.id, "one"); }); },
      ThrowsSaying<Error>("no group \"one\""));
  const Batch both = take("shop");
  EXPECT_EQ(both.group, "two");
  EXPECT_EQ(both.messages.size(), 2);
}

TEST_F(Dialogs, EveryOperationLocksTheGroupAndArrivalsDoNotWait) {
  const Dialog dialog = open({"a"}, {.group = "g"});
  open({}, {.group = "other"});
  const DialogId theirs = take("bank").messages.at(0).dialog;
  using Use = std::function<void(Transaction&)>;
  const std::vector<Use> uses{
      [&](Transaction& tx) { talk.begin_dialog(tx, "shop", "bank", {.group = "g"}); },
      [&](Transaction& tx) { talk.send(tx, dialog.id, ""); },
      [&](Transaction& tx) { talk.end_dialog(tx, dialog.id); },
      [&](Transaction& tx) { talk.move_dialog(tx, dialog.id, "other"); },
      [&](Transaction& tx) { talk.set_timer(tx, dialog.id, 1h); },
      [&](Transaction& tx) { talk.state(tx, "shop", "g"); },
      [&](Transaction& tx) { talk.set_state(tx, "shop", "g", ""); }};
  for (const Use& use : uses) {
    Transaction holder = client.begin();
    use(holder);
    send(theirs, "arrives");
    EXPECT_FALSE(take("shop"));
    EXPECT_FALSE(take("shop", {.group = "g"}));
    for (const Use& rival : uses)
      EXPECT_THROW(client.atomically(rival, {.lock_timeout = 0s}), TimeoutException);
    holder.abort();
    EXPECT_THAT(bodies(take("shop")), ElementsAre("arrives"));
  }
}

TEST_F(Dialogs, TwoGroupsCanDeadlock) {
  Transaction old = client.begin();
  Transaction young = client.begin();
  talk.state(old, "shop", "a");
  talk.state(young, "shop", "b");
  auto waiting = std::async(std::launch::async, [&] { talk.state(old, "shop", "b"); });
  EXPECT_THROW(talk.state(young, "shop", "a"), DeadlockException);
  waiting.get();
}

TEST_F(Dialogs, ReceiveSkipsLockedGroupsAndObeysFilters) {
  const Dialog first = open({"a"}, {.group = "g"});
  const Dialog second = open({"b"}, {.group = "g"});
  Transaction holder = client.begin();
  const Batch held = talk.next_group(holder, "bank");
  EXPECT_THAT(held.messages, IsEmpty());
  const Batch other = take("bank");
  EXPECT_THAT(bodies(other), ElementsAre("b"));
  EXPECT_FALSE(talk.next_group(holder, "bank"));
  const Batch own = talk.receive(holder, "bank", {.group = held.group});
  ASSERT_THAT(bodies(own), ElementsAre("a"));
  talk.send(holder, own.messages[0].dialog, "A");
  holder.commit();
  send(other.messages[0].dialog, "B");

  EXPECT_FALSE(take("shop", {.group = "none"}));
  EXPECT_THAT(bodies(take("shop", {.dialog = second.id})), ElementsAre("B"));
  EXPECT_FALSE(take("shop", {.dialog = second.id}));
  EXPECT_THAT([&] { take("bank", {.dialog = first.id}); },
              ThrowsSaying<Error>("receives in the queue \"shop\""));
}

TEST_F(Dialogs, AWaitEndsOnAnArrivalOrAnUnlock) {
  const Dialog dialog = open({"first"}, {.group = "g"});
  const DialogId theirs = take("bank").messages.at(0).dialog;
  for (const ReceiveOptions& options :
       {ReceiveOptions{.wait = 1h}, ReceiveOptions{.wait = 1h, .group = "g"},
        ReceiveOptions{.wait = 1h, .dialog = dialog.id}}) {
    for (const bool is_locked : {false, true}) {
      Transaction holder = client.begin();
      if (is_locked) talk.state(holder, "shop", "g");
      auto waiting = std::async(std::launch::async, [&] { return take("shop", options); });
      EXPECT_EQ(waiting.wait_for(20ms), std::future_status::timeout);
      send(theirs, "now");
      holder.commit();
      EXPECT_THAT(bodies(waiting.get()), ElementsAre("now"));
    }
  }
  Transaction holder = client.begin();
  talk.state(holder, "shop", "g");
  auto own =
      std::async(std::launch::async, [&] { return talk.receive(holder, "shop", {.wait = 1h}); });
  send(theirs, "for the holder");
  EXPECT_THAT(bodies(own.get()), ElementsAre("for the holder"));
}

TEST_F(Dialogs, HigherPriorityGoesFirstAndEqualsTakeTurns) {
  open({"low"}, {.priority = 1});
  open({"a1", "a2"});
  open({"b1", "b2"});
  open({"high"}, {.priority = 10});
  std::vector<std::string> order;
  while (const Batch batch = take("bank", {.max_messages = 1}))
    order.push_back(batch.messages[0].body);
  EXPECT_THAT(order, ElementsAre("high", "a1", "b1", "a2", "b2", "low"));
}

TEST_F(Dialogs, StateIsPartOfTheTransaction) {
  open({"a"});
  Transaction tx = client.begin();
  const std::string group = talk.next_group(tx, "bank").group;
  talk.set_state(tx, "bank", group, "seen");
  EXPECT_EQ(talk.state(tx, "bank", group), "seen");
  EXPECT_EQ(talk.state(tx, "shop", group), std::nullopt);
  tx.commit();

  Transaction undone = client.begin();
  talk.delete_state(undone, "bank", group);
  EXPECT_EQ(talk.receive(undone, "bank").state, std::nullopt);
  undone.abort();
  EXPECT_EQ(take("bank", {.wait = 10s}).state, "seen");
}

TEST_F(Dialogs, EndNormallyWithAnErrorOrOnOneSide) {
  for (int way = 0; way < 3; ++way) {
    const Dialog dialog = open({"last words"});
    client.atomically([&](Transaction& tx) {
      if (way == 0) talk.end_dialog(tx, dialog.id);
      if (way == 1) talk.end_with_error(tx, dialog.id, 42, "no stock");
      if (way == 2) talk.clean_up(tx, dialog.id);
    });
    EXPECT_EQ(summary("bank").half_ended, 1);
    const Batch batch = take("bank");
    ASSERT_EQ(batch.messages.size(), way == 2 ? 1 : 2);
    const Message& last = batch.messages.back();
    EXPECT_EQ(last.kind, (std::array{MessageKind::ended, MessageKind::error, MessageKind::data}.at(
                             static_cast<std::size_t>(way))));
    EXPECT_EQ(last.error_code, way == 1 ? 42 : 0);
    EXPECT_FALSE(send(last.dialog, "too late"));
    EXPECT_THAT([&] { send(dialog.id, ""); }, ThrowsSaying<Error>("has it been ended"));
    client.atomically([&](Transaction& tx) { talk.end_dialog(tx, last.dialog); });
    EXPECT_FALSE(take("shop"));
    EXPECT_EQ(summary("bank").dialogs + summary("bank").half_ended + summary("shop").dialogs, 0);
  }
}

TEST_F(Dialogs, AnEndSaysHowMuchOfTheOtherSidesDataWasReceived) {
  for (const int taken : {2, 3}) {
    const Dialog dialog = open({"1", "2", "3"});
    client.atomically([&](Transaction& tx) {
      talk.end_dialog(tx, talk.receive(tx, "bank", {.max_messages = taken}).messages.at(0).dialog);
    });
    const Message end = take("shop", {.dialog = dialog.id}).messages.at(0);
    EXPECT_EQ(end.kind, MessageKind::ended);
    EXPECT_EQ(end.sequence, taken);
  }
}

TEST_F(Dialogs, AMessageJoinsAGroupsBacklogAfterARestart) {
  const Dialog dialog = open({"1", "2"});
  restart();
  send(dialog.id, "3");
  EXPECT_THAT(bodies(take("bank", {.max_messages = 1})), ElementsAre("1"));
  EXPECT_THAT(bodies(take("bank")), ElementsAre("2", "3"));
}

TEST_F(Dialogs, ALifetimeSendsBothSidesAnError) {
  open({"hello"}, {.lifetime = 30ms});
  const Batch mine = take("shop", {.wait = 30s});
  EXPECT_EQ(mine.messages.at(0).error_code, Message::lifetime_expired);
  const Batch theirs = take("bank");
  EXPECT_EQ(theirs.messages.at(0).body, "hello");
  EXPECT_EQ(theirs.messages.at(1).kind, MessageKind::error);
  EXPECT_FALSE(send(mine.messages[0].dialog, ""));
}

TEST_F(Dialogs, ALifetimesErrorNeverSplitsATransactionsMessages) {
  const Dialog dialog = open({}, {.lifetime = 1s});
  client.atomically([&](Transaction& tx) {
    for (const char* body : {"one", "two"}) ASSERT_TRUE(talk.send(tx, dialog.id, body));
    ASSERT_TRUE(eventually([&] { return summary("shop").half_ended == 1; }));
  });
  EXPECT_THAT(bodies(take("bank")), ElementsAre("one", "two", HasSubstr("lifetime")));
}

TEST_F(Dialogs, ASendKnowsOfALifetimeThatEndedSinceItsTransactionReceived) {
  open({"hello"}, {.lifetime = 300ms});
  client.atomically([&](Transaction& tx) {
    const DialogId dialog = talk.receive(tx, "bank").messages.at(0).dialog;
    ASSERT_TRUE(eventually([&] { return summary("bank").half_ended == 1; }));
    EXPECT_FALSE(talk.send(tx, dialog, "too late"));
  });
}

TEST_F(Dialogs, ARelationFollowsAMoveInTheSameTransaction) {
  const Dialog moved = open({}, {.group = "from"});
  open({}, {.group = "to"});
  client.atomically([&](Transaction& tx) {
    talk.move_dialog(tx, moved.id, "to");
    EXPECT_EQ(talk.begin_dialog(tx, "shop", "bank", {.related = moved.id}).group, "to");
  });
}

TEST_F(Dialogs, ANewGroupNeverHasAnIdThatIsInUse) {
  const Dialog first = open({});
  const std::int64_t serial = std::stoll(first.group.substr(5), nullptr, 16);
  const std::string coming = fmt::format("auto-{:x}", serial + 2);
  Transaction tx = client.begin();
  talk.state(tx, "shop", coming);
  EXPECT_NE(open({}).group, coming);
  EXPECT_THAT([&] { talk.set_state(tx, "shop", coming, ""); }, ThrowsSaying<Error>("no group"));
}

TEST_F(Dialogs, AnEndHasOneTimer) {
  const Dialog dialog = open({});
  const Dialog cancelled = open({});
  client.atomically([&](Transaction& tx) {
    talk.set_timer(tx, cancelled.id, 1ms);
    talk.set_timer(tx, cancelled.id, std::nullopt);
    talk.set_timer(tx, dialog.id, 1h);
  });
  client.atomically([&](Transaction& tx) { talk.set_timer(tx, dialog.id, 20ms); });
  const Batch rung = take("shop", {.wait = 30s});
  EXPECT_EQ(std::tie(rung.messages.at(0).dialog, rung.messages.at(0).kind),
            std::tuple(dialog.id, MessageKind::timer));
  EXPECT_FALSE(take("shop", {.wait = 50ms}));
}

TEST_F(Dialogs, AFullQueueRefusesTheSend) {
  talk.create_queue("bank", {.messages = 2, .bytes = 10});
  const Dialog dialog = open({"a"});
  EXPECT_THAT([&] { send(dialog.id, "0123456789"); },
              ThrowsSaying<PersistenceException>("\"bank\" is full"));
  EXPECT_THAT([&] { send(dialog.id, "0123456789+"); }, ThrowsSaying<Error>("can never fit"));
  Transaction tx = client.begin();
  talk.send(tx, dialog.id, "b");
  EXPECT_THAT([&] { open({"c"}); }, ThrowsSaying<PersistenceException>("\"bank\" is full"));
  tx.abort();
  EXPECT_TRUE(send(dialog.id, "d"));
  EXPECT_EQ(summary("bank").bytes, 2);
  take("bank");
  EXPECT_THAT([&] { open({"1", "2", "3"}); }, ThrowsSaying<Error>("can never fit"));
}

TEST_F(Dialogs, FullQueuesThatFeedEachOtherStillFlow) {
  const Dialog dialog = open({"a", "b"});
  const DialogId theirs = take("bank", {.max_messages = 1}).messages.at(0).dialog;
  send(theirs, "c");
  for (const char* queue : {"shop", "bank"}) talk.create_queue(queue, {.messages = 1});
  for (const char* queue : {"shop", "bank", "bank", "shop"}) {
    client.atomically(
        [&](Transaction& tx) {
          talk.send(tx, talk.receive(tx, queue, {.max_messages = 1}).messages.at(0).dialog, "back");
        },
        {.retries = 0});
  }
  EXPECT_THAT([&] { send(dialog.id, ""); }, ThrowsSaying<PersistenceException>("is full"));
}

TEST_F(Dialogs, WritesThatDoNotWaitAreSeenInOrderByTheTransactionAndByAServiceThatJoins) {
  Client other = server->client();
  client.atomically([&](Transaction& tx) {
    const Dialog dialog = talk.begin_dialog(tx, "shop", "bank");
    talk.set_state(tx, "shop", dialog.group, "mine");
    EXPECT_EQ(talk.state(tx, "shop", dialog.group), "mine");
    talk.send(tx, dialog.id, "1");
    const std::string token = tx.token();
    other.join(token, [&](Transaction& part) { Conversations{other}.send(part, dialog.id, "2"); });
    talk.send(tx, dialog.id, "3");
    other.join(token, [&](Transaction& part) { Conversations{other}.send(part, dialog.id, "4"); });
  });
  EXPECT_THAT(bodies(take("bank")), ElementsAre("1", "2", "3", "4"));
}

TEST_F(Dialogs, AWriteThatDidNotWaitAndFailsAbortsTheCommitWithItsCause) {
  Transaction tx = client.begin();
  Store{client, "main"}.put(tx, "k", "v");
  const Dialog dialog = talk.begin_dialog(tx, "shop", "bank");
  talk.create_queue("bank", {.bytes = 1});
  talk.send(tx, dialog.id, "too long");
  EXPECT_THAT([&] { tx.commit(); },
              testing::Throws<Error>(
                  testing::AllOf(testing::Property(&Error::kind, ErrorKind::invalid),
                                 testing::Property(&Error::what, HasSubstr("can never fit")))));
  EXPECT_EQ(summary("shop").dialogs, 0);
  EXPECT_FALSE(
      client.atomically([&](Transaction& t) { return Store{client, "main"}.get(t, "k"); }));
}

TEST_F(Dialogs, ADeepOneIsErasedBitByBitThroughARestart) {
  open(std::vector<std::string>(30'000, "x"));
  client.atomically([&](Transaction& tx) {
    talk.end_dialog(tx, talk.receive(tx, "bank", {.max_messages = 1}).messages.at(0).dialog);
  });
  EXPECT_FALSE(take("bank"));
  restart();
  EXPECT_TRUE(eventually([&] { return summary("bank").messages + summary("bank").bytes == 0; }));
}

TEST_F(Dialogs, ExpiryTakesTheStateThatNoOneCouldFind) {
  const Dialog made_up = open({}, {.lifetime = 1ms});
  const Dialog named = open({}, {.group = "named", .lifetime = 1ms});
  for (const Dialog& dialog : {made_up, named})
    client.atomically([&](Transaction& tx) { talk.set_state(tx, "shop", dialog.group, "kept"); });
  ASSERT_TRUE(eventually([&] { return summary("shop").half_ended == 2; }));
  EXPECT_EQ(talk.expire_half_ended("shop", 0s), 2);
  client.atomically([&](Transaction& tx) {
    EXPECT_EQ(talk.state(tx, "shop", made_up.group), std::nullopt);
    EXPECT_EQ(talk.state(tx, "shop", named.group), "kept");
  });
}

TEST_F(Dialogs, LargeMessagesComeAFewAtATime) {
  const std::string large(limits::value_bytes, 'x');
  open({large, large, large, large, large});
  int count = 0;
  while (const Batch batch = take("bank"))
    count += static_cast<int>(std::ranges::count(bodies(batch), large));
  EXPECT_EQ(count, 5);
}

TEST_F(Dialogs, MistakesAreNamed) {
  EXPECT_THAT([&] { take("nowhere"); }, ThrowsSaying<Error>("no queue named \"nowhere\""));
  EXPECT_THAT(
      [&] {
        client.atomically([&](Transaction& tx) { talk.begin_dialog(tx, "shop", "nowhere"); });
      },
      ThrowsSaying<Error>("no queue named"));
  EXPECT_THAT([&] { talk.create_queue("a b"); }, ThrowsSaying<Error>("not a resource name"));
  EXPECT_THAT([&] { open({}, {.group = ""}); }, ThrowsSaying<Error>("cannot be empty"));
  EXPECT_THAT([&] { open({}, {.priority = 11}); }, ThrowsSaying<Error>("from 1 to 10"));
  EXPECT_THAT([&] { open({}, {.lifetime = 0s}); }, ThrowsSaying<Error>("lifetime must be"));
  EXPECT_THAT([&] { open({std::string(limits::value_bytes + 1, 'x')}); },
              ThrowsSaying<Error>("over the limit"));
  EXPECT_THAT([&] { take("bank", {.max_messages = 0}); }, ThrowsSaying<Error>("1 or more"));
  EXPECT_THAT([&] { send(DialogId{-3}, ""); }, ThrowsSaying<Error>("there is no dialog"));
}

TEST_F(Dialogs, EverythingSurvivesARestart) {
  const Dialog dialog = open({"one", "two"}, {.group = "g"});
  open({"urgent"}, {.priority = 9});
  client.atomically([&](Transaction& tx) {
    talk.set_state(tx, "shop", "g", "waiting");
    talk.set_timer(tx, dialog.id, 300ms);
  });
  restart();
  EXPECT_EQ(summary("bank").messages, 3);
  EXPECT_THAT(bodies(take("bank")), ElementsAre("urgent"));
  EXPECT_THAT(bodies(take("bank", {.max_messages = 1})), ElementsAre("one"));
  restart();
  EXPECT_THAT(bodies(take("bank")), ElementsAre("two"));
  EXPECT_EQ(take("shop", {.wait = 30s}).state, "waiting");
  EXPECT_GT(open({}).id, dialog.id);
}

}  // namespace
}  // namespace assent
