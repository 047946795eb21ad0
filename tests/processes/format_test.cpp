// What any release has stored must open in every later one.

#include <assent/admin.h>
#include <assent/conversations.h>
#include <assent/leases.h>
#include <assent/local/cluster.h>
#include <assent/shapes.h>
#include <assent/store.h>

#include "support/matchers.h"
#include "support/tool.h"

namespace assent::local {
namespace {

struct Parcel {
  int weight = 0;
  std::string signed_by;
};
BOOST_DESCRIBE_STRUCT(Parcel, (), (weight, signed_by))

Orchestration<Parcel> delivery() {
  using namespace shapes;
  return long_running(
      "delivery", atomic("pack", [](Transaction&, Parcel& parcel) { ++parcel.weight; }),
      suspend("hold", "it waits for a later release"),
      atomic("sign", [](Transaction&, Parcel& parcel) { parcel.signed_by = "bob"; }));
}

class StoredFormat : public testing::Test {
 protected:
  static Instance run_the_instance(Client& client) {
    const Orchestrations flows{client};
    const std::jthread worker{[&](const std::stop_token& stop) { flows.work(delivery(), stop); }};
    return flows.await("delivery", "first", 1min);
  }

  static bool is_waiting_for(const Client& client, const Words& names) {
    const std::vector<TxSummary> open = Admin{client}.transactions();
    return open.size() == 1 && open[0].waiting_for == names;
  }

  /// Leaves "east" in doubt about a transaction that has committed, and everything killed.
  void fill() {
    Client client = cluster.client();
    const Conversations talk{client};
    talk.create_queue("shop");
    talk.create_queue("depot");
    EXPECT_TRUE(Leases{client}.lock("door", "porter", {.max_duration = 24h}));
    Admin{client}.create_credential({"auditor", CredentialRole::read_only}, scratch / "auditor");
    client.atomically([&](Transaction& tx) {
      const DialogId dialog = talk.begin_dialog(tx, "shop", "depot").id;
      talk.send(tx, dialog, "one");
      talk.send(tx, dialog, "two");
      Orchestrations{client}.start(tx, delivery(), "first", {.weight = 6});
    });
    EXPECT_EQ(run_the_instance(client).status, InstanceStatus::suspended);

    Transaction tx = client.begin();
    for (const char* store : {"main", "east", "west"}) Store{client, store}.put(tx, "k", store);
    cluster.process("west").signal(SIGSTOP);
    std::jthread committing{[&] { tx.commit(); }};
    ASSERT_TRUE(eventually([&] { return is_waiting_for(client, {"west"}); }));
    cluster.stop("east");
    cluster.process("west").signal(SIGCONT);
    committing.join();
    for (const char* member : {"west", Cluster::coordinator}) cluster.stop(member);
  }

  void expect_it_whole() {
    cluster.start(Cluster::coordinator);
    Client client = cluster.client();
    EXPECT_EQ(Admin{client}.transactions().at(0).phase, Phase::committing);
    for (const char* store : {"east", "west"}) cluster.start(store);
    ASSERT_TRUE(eventually([&] { return Admin{client}.transactions().empty(); }));

    const Batch batch = client.atomically([&](Transaction& tx) {
      for (const char* store : {"main", "east", "west"})
        EXPECT_EQ((Store{client, store}.get(tx, "k")), store);
      return Conversations{client}.receive(tx, "depot");
    });
    EXPECT_THAT(batch.messages, ElementsAre(testing::Field(&Message::body, "one"),
                                            testing::Field(&Message::body, "two")));
    EXPECT_EQ(Leases{client}.list().at(0).owner, "porter");
    EXPECT_EQ(Admin{client}.credentials().back().name, "auditor");

    EXPECT_TRUE(Orchestrations{client}.resume("delivery", "first"));
    const Parcel parcel = Orchestration<Parcel>::state_of(run_the_instance(client));
    EXPECT_EQ(parcel.weight, 7);
    EXPECT_EQ(parcel.signed_by, "bob");
  }

  int tar(const std::string& action, const std::string& file) const {
    return run_to_the_end(Words{"tar", action, "--xz", "--file", file, "--numeric-owner",
                                "--no-same-owner", "--directory",
                                cluster.data("east").parent_path()} +
                          members)
        .status;
  }

  Words members{Cluster::coordinator, "east", "west"};
  Scratch scratch;
  Cluster cluster{{"east", "west"}};
};

TEST_F(StoredFormat, TodaysOpens) {
  fill();
  if (const char* file = std::getenv("SAVE_SAMPLE_AS")) {
    ASSERT_EQ(tar("--create", file), 0);
  }
  expect_it_whole();
}

TEST_F(StoredFormat, Format1Opens) {
  for (const std::string& member : members) {
    cluster.stop(member);
    std::filesystem::remove_all(cluster.data(member));
  }
  ASSERT_EQ(tar("--extract", SAMPLES "/format-1.tar.xz"), 0);
  expect_it_whole();
}

}  // namespace
}  // namespace assent::local
