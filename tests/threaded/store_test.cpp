#include <future>

#include <assent/admin.h>
#include <assent/store_server.h>

#include "threaded/embedded.h"

namespace assent {
namespace {

using Stores = Embedded;
using namespace std::string_literals;

TEST_F(Stores, ATransactionSeesItsOwnWritesInScansToo) {
  for (const char* key : {"a", "c", "e"}) write(east, key, "old");
  write(west, "b", "another store's");
  client.atomically([&](Transaction& tx) {
    east.put(tx, "b", "new");
    east.remove(tx, "c");
    east.put(tx, "e", "new");
    east.put(tx, "f", "new");
    EXPECT_EQ(east.get(tx, "c"), std::nullopt);
    EXPECT_THAT(east.scan(tx, "", ""),
                ElementsAre(Row{"a", "old"}, Row{"b", "new"}, Row{"e", "new"}, Row{"f", "new"}));
    EXPECT_THAT(east.scan(tx, "b", "f"), ElementsAre(Row{"b", "new"}, Row{"e", "new"}));
    EXPECT_THAT(east.scan(tx, "", "", 1), ElementsAre(Row{"a", "old"}));
    EXPECT_THAT(east.scan(tx, "", "", 0), IsEmpty());
    EXPECT_THAT(east.scan(tx, "z", "a"), IsEmpty());
  });
}

TEST_F(Stores, KeysAndValuesAreAnyBytes) {
  for (const std::string& bytes : {""s, "\0"s, "\xff\xff"s}) write(east, bytes, bytes);
  const auto rows = client.atomically([&](Transaction& tx) { return east.scan(tx, "", ""); });
  EXPECT_THAT(rows, ElementsAre(Row{"", ""}, Row{"\0"s, "\0"s}, Row{"\xff\xff", "\xff\xff"}));
}

Store::Entries numbered(int count) {
  Store::Entries entries;
  for (int number = 0; number < count; ++number) entries[std::to_string(number)] = "new";
  return entries;
}

TEST_F(Stores, ManyKeysArePutAtOnceOrNotAtAll) {
  Store::Entries flawed = numbered(1000);
  flawed["7" + std::string(limits::key_bytes, 'x')] = "";
  EXPECT_THAT([&] { client.atomically([&](Transaction& tx) { east.put_all(tx, flawed); }); },
              ThrowsSaying<Error>("key"));
  const auto count = [&](Transaction& tx) { return east.scan(tx, "", "").size(); };
  EXPECT_EQ(client.atomically(count), 0);

  client.atomically([&](Transaction& tx) {
    east.put_all(tx, {});
    client.join(tx.token(), [&](Transaction& part) { east.put_all(part, numbered(6000)); });
  });
  EXPECT_EQ(client.atomically(count), 6000);
}

TEST_F(Stores, PuttingManyKeysWaitsForEachLock) {
  Transaction holder = client.begin();
  east.put(holder, "500", "held");
  const auto put_all = [&](Transaction& tx) { east.put_all(tx, numbered(1000)); };
  EXPECT_THROW(client.atomically(put_all, {.lock_timeout = 10ms}), TimeoutException);

  auto waiter = std::async(std::launch::async, [&] { client.atomically(put_all); });
  ASSERT_TRUE(eventually([&] { return !Admin{client}.status().waits.empty(); }));
  holder.commit();
  waiter.get();
  EXPECT_EQ(read(east, "500"), "new");
}

TEST_F(Stores, ALargeScanComesInPages) {
  client.atomically([&](Transaction& tx) {
    for (int i = 0; i < 2500; ++i) east.put(tx, fmt::format("{:04}", i), "v");
    for (int i = 0; i < 6; ++i)
      west.put(tx, std::to_string(i), std::string(limits::value_bytes, 'x'));
  });
  client.atomically([&](Transaction& tx) {
    EXPECT_EQ(east.scan(tx, "", "").size(), 2500);
    EXPECT_EQ(east.scan(tx, "0100", "", 2001).back().key, "2100");
    EXPECT_EQ(west.scan(tx, "", "").size(), 6);
  });
}

TEST_F(Stores, WhatIsPastALimitIsRefusedByName) {
  const auto trying = [&](auto body) { return [&, body] { client.atomically(body); }; };
  write(east, "max", "9223372036854775807");
  EXPECT_THAT(trying([&](Transaction& tx) { east.add(tx, "max", 1); }),
              ThrowsSaying<Error>("overflows"));
  EXPECT_THAT(trying([&](Transaction& tx) { east.get(tx, std::string(4097, 'k')); }),
              ThrowsSaying<Error>("a key of 4097 bytes is over the limit of 4096"));
  EXPECT_THAT(trying([&](Transaction& tx) {
                east.put(tx, "k", std::string(2 * limits::frame_bytes, 'v'));
              }),
              ThrowsSaying<Error>("a value of 33554432 bytes is over the limit"));
  EXPECT_THAT(trying([&](Transaction& tx) {
                for (int i = 0; i < 33; ++i)
                  east.put(tx, std::to_string(i), std::string(limits::value_bytes, 'v'));
              }),
              ThrowsSaying<Error>("over the limit of 128 MiB"));
  EXPECT_THAT(trying([&](Transaction& tx) { Store{client, "esat"}.get(tx, "k"); }),
              ThrowsSaying<Error>("no resource named \"esat\""));
  EXPECT_THAT([&] { write({client, "assent.locks"}, "k", "v"); },
              ThrowsSaying<Error>("and no rows"));
  EXPECT_EQ(read(east, "0"), std::nullopt);
}

TEST(StoreServer, RunsInsideAProgramAndMayMoveOrBeReplaced) {
  const local::Scratch scratch;
  const Server server{scratch / "coordinator",
                      {.listen = "127.0.0.1:0", .token_file = scratch / "token"}};
  StoreServerOptions options{.name = "east",
                             .data = scratch / "east",
                             .coordinator = server.address(),
                             .token_file = scratch / "token"};
  const local::Port nobody;
  Client client{nobody.address() + "," + server.address(), {scratch / "token"}};
  for (const int expected : {1, 2}) {
    const StoreServer store{options};
    const auto add = [&](Transaction& tx) { return Store{client, "east"}.add(tx, "n", 1); };
    EXPECT_EQ(client.atomically(add, {.retries = 1000, .retry_delay = 10ms}), expected);
  }

  options.data = scratch / "empty";
  options.replaces = true;
  const StoreServer replacement{options};
  const auto get = [&](Transaction& tx) { return Store{client, "east"}.get(tx, "n"); };
  EXPECT_EQ(client.atomically(get, {.retries = 1000, .retry_delay = 10ms}), std::nullopt);
}

}  // namespace
}  // namespace assent
