#include <future>

#include "threaded/embedded.h"

namespace assent {
namespace {

using Scope = Embedded;

class Witness final : public VolatileParticipant {
 public:
  explicit Witness(Vote vote = Vote::yes) : vote_{vote} {}

  Vote prepare() override { return vote_; }
  void commit() override { heard = "commit"; }
  void abort() override { heard = "abort"; }

  std::atomic<const char*> heard = "nothing";

 private:
  Vote vote_;
};

TEST_F(Scope, ReturningCommitsAndGivesTheResult) {
  const auto result = client.atomically([&](Transaction& tx) {
    west.put(tx, "bob", "5");
    return std::make_unique<std::int64_t>(east.add(tx, "alice", -5));
  });
  EXPECT_EQ(*result, -5);
  EXPECT_EQ(read(west, "bob"), "5");
}

TEST_F(Scope, ThrowingAbortsAndPropagatesWithNoRetry) {
  int runs = 0;
  TxId id;
  const auto body = [&](Transaction& tx) {
    ++runs;
    id = tx.id();
    east.put(tx, "k", "v");
    throw std::domain_error{"no"};
  };
  EXPECT_THROW(client.atomically(body), std::domain_error);
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(read(east, "k"), std::nullopt);
  EXPECT_EQ(client.outcome(id), Outcome::aborted);
}

TEST_F(Scope, RunsTwentyTwoTimesAtMost) {
  int runs = 0;
  const auto body = [&](Transaction& tx) {
    ++runs;
    tx.enlist(std::make_shared<Witness>(Vote::no));
  };
  EXPECT_THAT([&] { client.atomically(body, briskly); },
              ThrowsSaying<RetriesExhausted>("a volatile participant voted no"));
  EXPECT_EQ(runs, 22);
}

TEST_F(Scope, RestoresVariablesBeforeEachRetryAndDefersActions) {
  std::vector<int> seen;
  std::vector<std::string> log;
  int stock = 10;
  client.atomically([&](Transaction& tx) {
    seen.push_back(stock);
    tx.enrol(stock);
    stock -= 1;
    tx.enrol(stock);
    stock -= 2;
    east.add(tx, "sold", 3);
    tx.after_commit([&] { log.push_back("sold " + read(east, "sold").value()); });
    if (seen.size() < 3) throw RetryTransactionException{"not yet", 1ms};
  });
  EXPECT_THAT(seen, ElementsAre(10, 10, 10));
  EXPECT_EQ(stock, 7);
  EXPECT_THAT(log, ElementsAre("sold 3"));
}

TEST_F(Scope, AJoinedServiceCannotEnrolWhatItCouldNotRestore) {
  int stock = 10;
  Transaction owner = client.begin();
  EXPECT_THAT([&] { client.join(owner.token(), [&](Transaction& part) { part.enrol(stock); }); },
              ThrowsSaying<Error>("enlist a VolatileParticipant"));
}

TEST_F(Scope, OneThatAbortsItselfRunsNothingBeforeTheCommit) {
  bool has_run = false;
  const auto body = [&](Transaction& tx) {
    tx.before_commit([&](Transaction& /*same*/) { has_run = true; });
    tx.abort();
  };
  EXPECT_THAT([&] { client.atomically(body); }, ThrowsSaying<Error>("has already ended"));
  EXPECT_FALSE(has_run);
}

TEST_F(Scope, AnActionThatThrowsDoesNotRunTheBodyAgain) {
  client.atomically([&](Transaction& tx) {
    east.add(tx, "n", 1);
    tx.after_commit([] { throw RetryTransactionException{}; });
  });
  EXPECT_EQ(read(east, "n"), "1");
}

TEST_F(Scope, AFailedOperationDoomsItThoughTheBodyCatchesTheError) {
  write(west, "word", "abc");
  const auto body = [&](Transaction& tx) {
    east.put(tx, "k", "v");
    EXPECT_THROW(west.add(tx, "word", 1), Error);
    EXPECT_THROW(east.put(tx, "other", "v"), Error);
  };
  EXPECT_THAT([&] { client.atomically(body); },
              ThrowsSaying<Error>("is not a 64-bit decimal integer"));
  EXPECT_EQ(read(east, "k"), std::nullopt);
}

TEST_F(Scope, ATimeoutEndsAWaitAndIsNotRetried) {
  Transaction holder = client.begin();
  east.put(holder, "k", "v");
  int runs = 0;
  const auto body = [&](Transaction& tx) {
    ++runs;
    east.get(tx, "k");
  };
  EXPECT_THAT([&] { client.atomically(body, {.timeout = 50ms}); },
              ThrowsSaying<TimeoutException>("timeout of 50ms"));
  EXPECT_EQ(runs, 1);
}

TEST_F(Scope, DoesNotNest) {
  client.atomically([&](Transaction& tx) {
    EXPECT_THAT([&] { client.atomically([](Transaction&) {}); },
                ThrowsSaying<Error>("do not nest"));
    EXPECT_THAT([&] { server.client().begin(); }, ThrowsSaying<Error>("do not nest"));
    EXPECT_THAT([&] { tx.commit(); }, ThrowsSaying<Error>("do not call commit"));
    std::async(std::launch::async, [&] { write(east, "another thread", "may"); }).get();
  });
}

TEST_F(Scope, BeforeCommitMayWorkEnlistAndAddMore) {
  const auto witness = std::make_shared<Witness>();
  client.atomically([&](Transaction& tx) {
    tx.before_commit([&](Transaction& same) {
      east.put(same, "k", "first");
      same.before_commit([&](Transaction& still) {
        west.put(still, "k", "second");
        still.enlist(witness);
      });
    });
  });
  EXPECT_EQ(read(east, "k"), "first");
  EXPECT_EQ(read(west, "k"), "second");
  EXPECT_STREQ(witness->heard, "commit");
}

TEST_F(Scope, VolatileParticipantsHearOfAnAbortUnlessReadOnly) {
  const auto writer = std::make_shared<Witness>();
  const auto reader = std::make_shared<Witness>(Vote::read_only);
  Transaction tx = client.begin();
  tx.enlist(writer);
  tx.enlist(reader);
  tx.enlist("nobody");
  EXPECT_THAT([&] { tx.commit(); }, ThrowsSaying<Error>("no resource named \"nobody\""));
  EXPECT_STREQ(writer->heard, "abort");
  EXPECT_STREQ(reader->heard, "nothing");
  EXPECT_THAT([&] { east.get(tx, "k"); }, ThrowsSaying<Error>("has already ended"));
}

TEST_F(Scope, AJoinedServicesActionsWaitForTheOwnersCommit) {
  Client service = server.client();
  const auto witness = std::make_shared<Witness>();
  std::atomic<bool> acted = false;
  Transaction tx = client.begin();
  service.join(tx.token(), [&](Transaction& part) {
    Store{service, "west"}.put(part, "k", "theirs");
    part.enlist(witness);
    part.after_commit([&] { acted = true; });
  });
  EXPECT_EQ(west.get(tx, "k"), "theirs");
  EXPECT_FALSE(acted);
  tx.commit();
  EXPECT_TRUE(eventually([&] { return acted.load(); }));
  EXPECT_STREQ(witness->heard, "commit");
}

TEST_F(Scope, AJoinedServiceThatThrowsMakesTheOwnerRetry) {
  Client service = server.client();
  int runs = 0;
  const auto serve = [&](Transaction& part) {
    Store{service, "west"}.add(part, "n", 1);
    if (++runs == 1) throw std::runtime_error{"out of paper"};
  };
  client.atomically(
      [&](Transaction& tx) {
        east.add(tx, "n", 1);
        try {
          service.join(tx.token(), serve);
        } catch (const std::runtime_error&) {
          // The owner is careless, but must still not commit. The news travels by the coordinator.
          EXPECT_TRUE(eventually([&] { return service.outcome(tx.id()) == Outcome::aborted; }));
        }
      },
      briskly);
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(read(east, "n"), "1");
  EXPECT_EQ(read(west, "n"), "1");
}

TEST_F(Scope, BadOptionsAndTokensAreNamed) {
  EXPECT_THAT([&] { client.begin({.timeout = 0s}); },
              ThrowsSaying<Error>("timeout of 0ms is out of range"));
  EXPECT_THAT([&] { client.begin({.retries = -1}); },
              ThrowsSaying<Error>("retries cannot be negative"));
  EXPECT_THAT([&] { client.join("nonsense"); }, ThrowsSaying<Error>("is not a transaction token"));
  EXPECT_THAT([&] { client.join("assent1.1-1-1-1.500.default.0.0"); },
              ThrowsSaying<Error>("not from this coordinator's log"));
}

TEST_F(Scope, ThreadsShareAClientAndDeadlocksAreRetried) {
  const auto transfer_many = [&](const std::string& from, const std::string& to) {
    for (int i = 0; i < 50; ++i) {
      client.atomically([&](Transaction& tx) {
        east.add(tx, from, -1);
        east.add(tx, to, 1);
        west.add(tx, "count", 1);
      });
    }
  };
  std::vector<std::jthread> threads;
  for (int pair = 0; pair < 3; ++pair) {
    threads.emplace_back(transfer_many, "a", "b");
    threads.emplace_back(transfer_many, "b", "a");
  }
  threads.clear();
  EXPECT_EQ(read(east, "a"), "0");
  EXPECT_EQ(read(west, "count"), "300");
}

TEST_F(Scope, ATransactionThatOutlivesItsClientFailsCleanly) {
  Transaction tx = server.client().begin();
  EXPECT_THROW(tx.commit(), Error);
}

TEST(Server, MayBeDestroyedBeforeItsClient) {
  const local::Scratch scratch;
  std::optional<Server> server{std::in_place, scratch / "data"};
  Client client = server->client();
  client.atomically([&](Transaction& tx) { Store{client, "main"}.put(tx, "k", "v"); });
  server.reset();
  EXPECT_THAT([&] { client.atomically([](Transaction&) {}, {.retry_delay = 1ms}); },
              ThrowsSaying<Error>("its Server has been destroyed"));
}

}  // namespace
}  // namespace assent
