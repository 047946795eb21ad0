#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include <assent/admin.h>
#include <assent/conversations.h>
#include <assent/leases.h>
#include <assent/restore.h>
#include <assent/server.h>
#include <assent/store.h>
#include <assent/store_server.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent {
namespace {

/// What a resource has on disk, which outlives its processes.
struct Books {
  std::mutex mutex;
  std::set<TxId> prepared;
  std::map<TxId, Outcome> ended;
  std::map<TxId, Outcome> forced;
  std::atomic<bool> is_stuck = false;

  Outcome outcome_of(const TxId& tx) {
    const std::lock_guard lock{mutex};
    return ended.contains(tx) ? ended.at(tx) : Outcome::pending;
  }
};

class Bookkeeper final : public Resource {
 public:
  explicit Bookkeeper(Books& disk) : disk_{disk} {}

  Vote prepare(TxId tx) override {
    disk_.prepared.insert(tx);
    return Vote::yes;
  }
  void commit(TxId tx) override { end(tx, Outcome::committed); }
  void abort(TxId tx) override { end(tx, Outcome::aborted); }
  std::vector<TxId> recover() override { return {disk_.prepared.begin(), disk_.prepared.end()}; }

  void remember_forced(const Forced& forced) override { disk_.forced[forced.tx] = forced.outcome; }
  void forget_forced(TxId tx) override { disk_.forced.erase(tx); }
  std::vector<Forced> recover_forced() override {
    std::vector<Forced> all;
    all.reserve(disk_.forced.size());
    for (const auto& [tx, outcome] : disk_.forced) all.push_back({tx, outcome});
    return all;
  }

 private:
  void end(const TxId& tx, Outcome outcome) {
    if (disk_.is_stuck) throw std::runtime_error{"it is stuck"};
    const std::lock_guard lock{disk_.mutex};
    if (disk_.prepared.erase(tx) > 0) disk_.ended[tx] = outcome;
  }

  Books& disk_;
};

class Backup : public testing::Test {
 protected:
  Server start(const std::string& data) const {
    return Server{
        scratch / data,
        {.stores = {"savings"}, .listen = port.address(), .token_file = scratch / "token"}};
  }

  Client connect() const { return Client{port.address(), {scratch / "token"}}; }
  void back_up() const { Admin{connect()}.backup(file); }

  void switch_to_a_restored_server(const std::string& data = "restored") {
    server.reset();
    restore(file, scratch / data);
    server = start(data);
  }

  /// It commits, and the resource goes before it has applied that.
  TxId leave_a_commit_unapplied() {
    Client client = connect();
    disk.is_stuck = true;
    client.host("books", Bookkeeper{disk}, {.hides_gap = true});
    return client.atomically([](Transaction& tx) { return tx.enlist("books"), tx.id(); });
  }

  Hosted<Bookkeeper> host_again(Client& client) {
    disk.is_stuck = false;
    return client.host("books", Bookkeeper{disk});
  }

  local::Scratch scratch;
  local::Port port;
  std::filesystem::path file = scratch / "backup";
  Books disk;
  std::optional<Server> server = start("data");
};

TEST_F(Backup, TakenUnderLoadItIsOfOneMomentAndHasAllThatWasAcknowledged) {
  std::int64_t acknowledged = 0;
  {
    Client client = connect();
    const Store checking{client, "main"};
    const Store savings{client, "savings"};
    client.atomically([&](Transaction& tx) {
      for (const char* key : {"big", "huge", "vast"})
        checking.put(tx, key, std::string(limits::value_bytes, *key));
    });
    std::atomic<std::int64_t> moved = 0;
    const std::jthread load{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        moved = client.atomically(
            [&](Transaction& tx) { return checking.add(tx, "a", -1), savings.add(tx, "z", 1); });
      }
    }};
    ASSERT_TRUE(eventually([&] { return (acknowledged = moved) > 20; }));
    back_up();
  }
  switch_to_a_restored_server();
  Client client = connect();
  // One may have been caught between its votes and its decision. Attaching lists it.
  for (const char* name : {"main", "savings"})
    client.atomically([&](Transaction& tx) { Store{client, name}.get(tx, ""); });
  for (const TxSummary& tx : Admin{client}.transactions()) {
    if (tx.phase == Phase::foreign) Admin{client}.resolve(tx.tx, Outcome::aborted);
  }
  client.atomically([&](Transaction& tx) {
    const std::int64_t saved = Store{client, "savings"}.add(tx, "z", 0);
    EXPECT_GE(saved, acknowledged);
    EXPECT_EQ(Store(client, "main").add(tx, "a", 0), -saved);
    EXPECT_EQ(Store(client, "main").get(tx, "vast"), std::string(limits::value_bytes, 'v'));
  });
}

TEST_F(Backup, ACommitThatItHasIsFinished) {
  const TxId id = leave_a_commit_unapplied();
  back_up();
  switch_to_a_restored_server();
  Client client = connect();
  host_again(client);
  EXPECT_TRUE(eventually([&] { return disk.outcome_of(id) == Outcome::committed; }));
  EXPECT_EQ(client.outcome(id), Outcome::committed);
}

TEST_F(Backup, ANewerTransactionIsNeverPresumedAborted) {
  Client early = connect();
  const Transaction begun_before = early.begin();
  back_up();
  server.reset();
  server = start("data");  // So that it has the epoch that the restored server will have.
  const TxId id = leave_a_commit_unapplied();
  switch_to_a_restored_server();

  Client client = connect();
  host_again(client);
  EXPECT_EQ(client.outcome(begun_before.id()), Outcome::unknown);
  EXPECT_EQ(client.outcome(id), Outcome::unknown);
  EXPECT_EQ(Admin{client}.transactions().at(0).phase, Phase::foreign);
  EXPECT_EQ(disk.outcome_of(id), Outcome::pending);
  Admin{client}.resolve(id, Outcome::committed);
  EXPECT_TRUE(eventually([&] { return disk.outcome_of(id) == Outcome::committed; }));
}

TEST_F(Backup, NoIdOrTokenIsGivenAgainHoweverOftenItIsRestored) {
  std::set<TxId> ids;
  std::set<DialogId> dialogs;
  std::int64_t last_token = 0;
  const auto use = [&] {
    Client client = connect();
    client.atomically([&](Transaction& tx) {
      EXPECT_TRUE(ids.insert(tx.id()).second);
      EXPECT_TRUE(dialogs.insert(Conversations{client}.begin_dialog(tx, "q", "q").id).second);
    });
    const Lease lease = Leases{client}.lock("key", "me").lease;
    EXPECT_GT(lease.token, std::exchange(last_token, lease.token));
    Leases{client}.unlock(lease);
  };
  {
    Client client = connect();
    Conversations{client}.create_queue("q");
  }
  std::string data = "data";
  for (const std::string generation : {"first", "second"}) {
    file = scratch / generation;
    back_up();
    for (const char* copy : {"-a", "-b"}) {
      use();
      server.reset();
      server = start(data);
      use();
      switch_to_a_restored_server(data = generation + copy);
      use();
    }
  }
}

TEST_F(Backup, ARestoredStoreMustSayThatItReplacesTheOld) {
  StoreServerOptions options{.name = "east",
                             .data = scratch / "east",
                             .coordinator = port.address(),
                             .token_file = scratch / "token"};
  std::optional<StoreServer> east{options};
  Client client = connect();
  const auto add = [&] {
    return client.atomically([&](Transaction& tx) { return Store{client, "east"}.add(tx, "n", 1); },
                             {.retries = 1000, .retry_delay = 20ms});
  };
  ASSERT_TRUE(eventually([&] { return Admin{east->client()}.status().is_ready; }));
  add();
  Admin{Client::of_store("east", east->address(), {scratch / "token"})}.backup(file);
  add();

  east.reset();
  options.data = scratch / "restored";
  EXPECT_EQ(restore(file, options.data).server, "the store \"east\"");
  east.emplace(options);
  EXPECT_THAT(
      [&] {
        client.atomically([&](Transaction& tx) { Store{client, "east"}.get(tx, "n"); },
                          {.retries = 0});
      },
      ThrowsSaying<PersistenceException>("is not connected"));
  options.replaces = true;
  east.reset();
  east.emplace(options);
  EXPECT_EQ(add(), 2);
}

TEST_F(Backup, ADamagedFileOrAUsedDirectoryIsRefusedAndNothingIsMade) {
  back_up();
  EXPECT_THAT([&] { back_up(); }, ThrowsSaying<Error>("exists already"));
  EXPECT_THAT([&] { restore(file, scratch / "data"); },
              ThrowsSaying<Error>("not a new data directory"));
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});

  const std::string whole = local::read_file(file);
  std::string changed = whole;
  changed[changed.size() / 2] ^= 1;
  for (const auto& each : {std::pair{changed, "is damaged"},
                           {whole.substr(0, whole.size() - 1), "cut short"},
                           {whole + '\n', "something follows its end"},
                           {"", "not a backup"}}) {
    local::write_file(scratch / "bad", each.first);
    EXPECT_THAT([&] { restore(scratch / "bad", scratch / "new"); },
                ThrowsSaying<Error>(each.second));
  }
  EXPECT_FALSE(std::filesystem::exists(scratch / "new"));
}

TEST_F(Backup, AUsersResourceIsForcedWithNoCoordinatorAndThatComesOutLater) {
  const TxId id = leave_a_commit_unapplied();
  server.reset();
  {
    Client client = connect();
    const Hosted<Bookkeeper> books = host_again(client);
    EXPECT_EQ(books.transactions().at(0).phase, Phase::in_doubt);
    books.force(id, Outcome::aborted);
    EXPECT_TRUE(eventually([&] { return disk.outcome_of(id) == Outcome::aborted; }));
  }
  server = start("data");
  Client client = connect();
  const Hosted<Bookkeeper> books = host_again(client);
  EXPECT_TRUE(eventually([&] { return books.transactions().empty(); }));
  EXPECT_EQ(client.outcome(id), Outcome::heuristic);
}

}  // namespace
}  // namespace assent
