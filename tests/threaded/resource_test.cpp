#include <future>

#include "threaded/embedded.h"

namespace assent {
namespace {

using testing::InSequence;
using testing::Return;
using testing::Throw;

class MockResource : public Resource {
 public:
  explicit MockResource(std::vector<TxId> in_doubt = {}) : in_doubt_{std::move(in_doubt)} {}

  MOCK_METHOD(Vote, prepare, (TxId), (override));
  MOCK_METHOD(void, commit, (TxId), (override));
  MOCK_METHOD(void, abort, (TxId), (override));
  std::vector<TxId> recover() override { return in_doubt_; }

 private:
  std::vector<TxId> in_doubt_;
};

using Mock = testing::StrictMock<MockResource>;
const auto no_work = [](Mock&) {};

class Hosting : public Embedded {
 protected:
  /// Returns once the resource's thread has done all that it has been given.
  void catch_up() {
    Transaction tx = client.begin();
    EXPECT_CALL(*mock, prepare(tx.id())).WillOnce(Return(Vote::read_only));
    hosted.use(tx, no_work);
    tx.commit();
  }

  std::shared_ptr<Mock> mock = std::make_shared<Mock>();
  Hosted<Mock> hosted = client.host("mock", mock);
};

TEST_F(Hosting, ANoWithAReasonReachesTheCallerAndIsFollowedByAbort) {
  const InSequence in_order;
  EXPECT_CALL(*mock, prepare).WillOnce(Throw(std::runtime_error{"the ledger is closed"}));
  EXPECT_CALL(*mock, abort);
  const auto body = [&](Transaction& tx) {
    east.put(tx, "k", "v");
    hosted.use(tx, no_work);
  };
  EXPECT_THAT([&] { client.atomically(body, once); },
              ThrowsSaying<PersistenceException>("\"mock\" voted no: the ledger is closed"));
  EXPECT_EQ(read(east, "k"), std::nullopt);
  catch_up();
}

TEST_F(Hosting, ACommitThatThrowsIsRepeatedBeforeTheCallerReturns) {
  EXPECT_CALL(*mock, prepare).WillOnce(Return(Vote::yes));
  EXPECT_CALL(*mock, commit).WillOnce(Throw(std::runtime_error{"busy"})).WillOnce(Return());
  client.atomically([&](Transaction& tx) { hosted.use(tx, no_work); });
  EXPECT_TRUE(testing::Mock::VerifyAndClearExpectations(mock.get()));
}

TEST_F(Hosting, WorkThatThrowsDoomsTheTransaction) {
  EXPECT_CALL(*mock, abort);
  Transaction tx = client.begin();
  EXPECT_THROW(hosted.use(tx, [](Mock&) { throw std::domain_error{"bad"}; }), std::domain_error);
  EXPECT_THAT([&] { tx.commit(); }, ThrowsSaying<Error>("work on a resource threw: bad"));
  catch_up();
}

TEST_F(Hosting, LateWorkNeverReachesTheResource) {
  std::promise<void> aborted;
  EXPECT_CALL(*mock, abort).WillOnce([&] { aborted.set_value(); });
  Transaction tx = client.begin({.timeout = 200ms});
  hosted.use(tx, no_work);
  aborted.get_future().wait();
  EXPECT_THROW(hosted.use(tx, [](Mock&) { ADD_FAILURE(); }), TimeoutException);
}

TEST_F(Hosting, ASlowResourceStallsNoOther) {
  std::promise<void> entered;
  std::promise<void> go_on;
  EXPECT_CALL(*mock, prepare).WillOnce([&] {
    entered.set_value();
    go_on.get_future().wait();
    return Vote::read_only;
  });
  auto slow = std::async(std::launch::async, [&] {
    client.atomically([&](Transaction& tx) { hosted.use(tx, no_work); });
  });
  entered.get_future().wait();

  const auto other = std::make_shared<Mock>();
  EXPECT_CALL(*other, prepare).WillOnce(Return(Vote::yes));
  EXPECT_CALL(*other, commit);
  const Hosted<Mock> quick = client.host("quick", other);
  client.atomically([&](Transaction& tx) {
    quick.use(tx, no_work);
    east.put(tx, "k", "v");
  });
  go_on.set_value();
  slow.get();
}

TEST_F(Hosting, RecoveredBranchesAreFinishedBeforeNewWork) {
  TxId committed;
  {
    Client earlier_run = server.client();
    const auto failing = std::make_shared<testing::NiceMock<MockResource>>();
    ON_CALL(*failing, prepare).WillByDefault(Return(Vote::yes));
    ON_CALL(*failing, commit).WillByDefault(Throw(std::runtime_error{"about to crash"}));
    earlier_run.host("restarted", failing, {.hides_gap = true});
    earlier_run.atomically([&](Transaction& tx) {
      committed = tx.id();
      tx.enlist("restarted");
    });
  }
  Transaction aborted = client.begin();
  aborted.abort();

  const auto restarted = std::make_shared<Mock>(std::vector{committed, aborted.id()});
  EXPECT_CALL(*restarted, commit(committed));
  EXPECT_CALL(*restarted, abort(aborted.id()));
  const Hosted<Mock> again = client.host("restarted", restarted);
  client.atomically([&](Transaction& tx) {
    again.use(tx, [](Mock& resource) {
      EXPECT_TRUE(testing::Mock::VerifyAndClearExpectations(&resource));
      EXPECT_CALL(resource, prepare).WillOnce(Return(Vote::read_only));
    });
  });
}

TEST_F(Hosting, ANameHasOneHost) {
  Client rival = server.client();
  EXPECT_THAT([&] { rival.host("mock", std::make_shared<Mock>()); },
              ThrowsSaying<Error>("another process is hosting \"mock\""));
  EXPECT_THAT([&] { client.host("mock", std::make_shared<Mock>()); },
              ThrowsSaying<Error>("already has a resource"));
  EXPECT_THAT([&] { client.host("two words", std::make_shared<Mock>()); },
              ThrowsSaying<Error>("is not a resource name"));
  Transaction tx = rival.begin();
  EXPECT_THAT([&] { hosted.use(tx, no_work); }, ThrowsSaying<Error>("hosted by another Client"));
}

}  // namespace
}  // namespace assent
