// What each credential may do, at the coordinator and at a store that has only a host's token.

#include <assent/admin.h>
#include <assent/client/asking.h>
#include <assent/client/token.h>
#include <assent/conversations.h>
#include <assent/leases.h>
#include <assent/local/process.h>
#include <assent/rpc/operator_messages.h>
#include <assent/server.h>
#include <assent/shapes.h>
#include <assent/store.h>
#include <assent/store_server.h>

#include "support/matchers.h"

namespace assent {
namespace {

class Nodder final : public Resource {
  Vote prepare(TxId /*tx*/) override { return Vote::yes; }
  void commit(TxId /*tx*/) override {}
  void abort(TxId /*tx*/) override {}
  std::vector<TxId> recover() override { return {}; }
};

class Roles : public testing::Test {
 protected:
  static constexpr ScopeOptions once{.retries = 0};

  Client client_for(const Credential& credential) {
    admin.create_credential(credential, scratch / credential.name);
    return Client{server.address(), {scratch / credential.name}};
  }

  StoreServer start_east() {
    admin.create_credential({"east", CredentialRole::host, {"east"}}, scratch / "east");
    return StoreServer{{.name = "east",
                        .data = scratch / "east-data",
                        .coordinator = server.address(),
                        .token_file = scratch / "east"}};
  }

  Client at_east(const std::string& credential) const {
    return Client::of_store("east", east.address(), {scratch / credential});
  }

  template <class Call>
  static Result<typename Call::Reply> ask(const Client& client, const Call& call) {
    using Reply = typename Call::Reply;
    return io::wait_for<Reply>(client.agent().loop(), [&](Callback<Reply> done) {
      client.agent().ask(call, std::move(done));
    });
  }

  /// Returns once the server has dealt with it.
  template <class Call>
  static void tell(const Client& client, const Call& call) {
    std::ignore = ask(client, rpc::Ping{});
    io::run_on(client.agent().loop(), [&] { client.agent().coordinator().send(call); });
    std::ignore = ask(client, rpc::Ping{});
  }

  static void add_to_both(Client& client, Transaction& tx) {
    Store{client, "main"}.add(tx, "n", 1);
    Store{client, "east"}.add(tx, "n", 1);
  }

  void SetUp() override {
    ASSERT_TRUE(eventually([&] { return Admin{east.client()}.status().is_ready; }));
  }

  local::Scratch scratch;
  Server server{scratch / "data", {.listen = "127.0.0.1:0", .token_file = scratch / "token"}};
  Client root = server.client();
  Admin admin{root};
  StoreServer east = start_east();
  Client shop = client_for({"shop", CredentialRole::application});
  Client other = client_for({"other", CredentialRole::application, {"mine"}});
};

const auto is_denied = [](const std::string& text) { return Fails(ErrorKind::denied, text); };

TEST_F(Roles, AnApplicationWorksAndMayNotOperate) {
  shop.atomically([&](Transaction& tx) { add_to_both(shop, tx); }, once);
  EXPECT_TRUE(Leases{shop}.lock("key", "me"));
  EXPECT_THAT(ask(shop, rpc::BreakLease{"key"}),
              is_denied(R"("shop" is an application's, and may not call break_lease)"));
  EXPECT_THAT(ask(shop, rpc::Backup{}), is_denied("backup"));
  EXPECT_THAT(ask(shop, rpc::CreateCredential{}), is_denied("create_credential"));
  EXPECT_THAT(ask(shop, rpc::Resolve{}), is_denied("resolve"));
  EXPECT_THAT(ask(at_east("shop"), rpc::Resolve{}), is_denied("resolve"));
}

TEST_F(Roles, ReadOnlyLooksAndReadsAndChangesNothing) {
  Client reader = client_for({"reader", CredentialRole::read_only});
  shop.atomically([&](Transaction& tx) { add_to_both(shop, tx); }, once);
  EXPECT_GT(Admin{reader}.status().totals.committed, 0);
  for (const char* name : {"main", "east"}) {
    const Store store{reader, name};
    EXPECT_EQ(reader.atomically([&](Transaction& tx) { return store.get(tx, "n"); }), "1");
    EXPECT_THAT([&] { reader.atomically([&](Transaction& tx) { store.put(tx, "n", "9"); }); },
                ThrowsSaying<Error>("is read-only"));
    EXPECT_THAT([&] { reader.atomically([&](Transaction& tx) { store.get_for_update(tx, "n"); }); },
                ThrowsSaying<Error>("read for update"));
  }
  other.host("mine", Nodder{});
  EXPECT_THAT([&] { reader.atomically([](Transaction& tx) { tx.enlist("mine"); }); },
              ThrowsSaying<Error>("anything but its reads"));
  EXPECT_THAT([&] { Leases{reader}.lock("key", "me"); }, ThrowsSaying<Error>("is read-only"));
}

TEST_F(Roles, AHostHostsWhatItNamesAndDoesNothingElse) {
  Client host = client_for({"host", CredentialRole::host, {"witness"}});
  host.host("witness", Nodder{});
  shop.atomically([](Transaction& tx) { tx.enlist("witness"); }, once);
  EXPECT_THAT([&] { host.host("another", Nodder{}); },
              ThrowsSaying<Error>(R"(may not host "another")"));
  EXPECT_THAT([&] { host.atomically([](Transaction&) {}); },
              ThrowsSaying<Error>("may not call commit"));
  EXPECT_THAT(ask(host, rpc::AskStatus{}), is_denied("is a host's"));
}

TEST_F(Roles, AnApplicationCannotVoteAsAnothersResource) {
  EXPECT_THAT([&] { shop.host("mine", Nodder{}); }, ThrowsSaying<Error>("may not host"));
  EXPECT_THAT(ask(other, rpc::Attach{{.resource = "east", .replaces = true}}),
              is_denied("may not host"));
  EXPECT_THAT(ask(other, rpc::Attach{{.resource = "mine", .one_phase = true}}),
              is_denied("may not host a store"));
  EXPECT_THAT(ask(other, rpc::Attach{{.resource = "mine", .address = "a:1"}}),
              is_denied("may not host a store"));
  EXPECT_THAT(ask(other, rpc::Poll{"east"}),
              Fails(ErrorKind::unavailable, "not attached on this connection"));

  const Transaction tx = shop.begin();
  const auto verdict =
      ask(shop, rpc::Commit{tx.id(), {{"east", BranchId{1}, rpc::EnlistmentRole::prepared}}});
  EXPECT_EQ(verdict->outcome, Outcome::aborted);
}

TEST_F(Roles, AnApplicationCannotFinishOrTouchATransactionWithoutItsToken) {
  Transaction tx = shop.begin();
  add_to_both(shop, tx);
  const TxId id = tx.id();
  const auto is_refused = is_denied(R"("other" did not begin transaction)");
  EXPECT_THAT(ask(other, rpc::Commit{id}), is_refused);
  EXPECT_THAT(ask(other, rpc::Abort{id, {"main", "east"}}), is_refused);
  EXPECT_THAT(ask(other, rpc::Join{.tx = id, .seal = 1}), is_refused);
  EXPECT_THAT(ask(other, rpc::Enlist{id, "main"}), Not(Succeeds()));
  EXPECT_THAT(ask(other, rpc::Leave{.tx = id, .locks = {{{}, {"name"}}}}), Not(Succeeds()));
  EXPECT_THAT(ask(other, rpc::Put{{.resource = "main", .tx = id, .joined = true}, "n", "9"}),
              is_refused);
  EXPECT_THAT(ask(other, rpc::LockLease{rpc::Work{"assent.leases", id}, "key", "me", 1s}),
              is_refused);
  EXPECT_THAT(
      ask(at_east("other"), rpc::Put{{.resource = "east", .tx = id, .permit = 1}, "n", "9"}),
      is_refused);
  EXPECT_THAT(ask(other, rpc::Attach{{.resource = "mine", .prepared = {id}}}), Succeeds());
  tell(other, rpc::SendReports{"mine", {{id, rpc::Answer::yes}, {id, rpc::Answer::heuristic}}});
  tell(other, rpc::Abandon{"main", id});
  tell(at_east("other"), rpc::Abandon{"east", id});

  // Nor with the token of another of the same owner's.
  client::Token forged = *client::Token::parse(shop.begin().token());
  forged.tx = id;
  ASSERT_TRUE(eventually([&] { return static_cast<bool>(ask(other, rpc::Ping{})); }));
  EXPECT_THAT([&] { other.join(to_string(forged)); }, ThrowsSaying<Error>("did not begin"));

  EXPECT_EQ(admin.show(id).credential, "shop");
  EXPECT_EQ(Store(shop, "main").get(tx, "n"), "1");
  EXPECT_NO_THROW(tx.commit());
}

TEST_F(Roles, RefusalsAreReportedALimitedNumberAtATime) {
  const Failure cause{ErrorKind::overloaded, "too much"};
  const auto outcome_of = [&](const TxId& tx) { return *ask(other, rpc::AskOutcome{tx}); };

  ASSERT_THAT(ask(shop, rpc::Ping{}), Succeeds());
  const TxId reported = shop.agent().try_mint().value();
  io::run_on(shop.agent().loop(), [&] {
    for (std::size_t each = 0; each <= limits::refusals_in_a_call; ++each)
      shop.agent().refusals().add({reported}, cause);
  });
  ASSERT_THAT(ask(shop, rpc::Ping{}), Succeeds());
  EXPECT_EQ(outcome_of(reported).cause->message, cause.message);

  const TxId ignored = shop.agent().try_mint().value();
  tell(shop, rpc::AbortRefused{{limits::refusals_in_a_call + 1, {ignored}}, cause});
  EXPECT_THAT(outcome_of(ignored).cause->message, testing::HasSubstr("connection"));
}

TEST_F(Roles, WithItsTokenAnotherApplicationTakesPartOrAborts) {
  Client third = client_for({"third", CredentialRole::application});
  Conversations{other}.create_queue("inbox");
  shop.atomically(
      [&](Transaction& tx) {
        add_to_both(shop, tx);
        other.join(tx.token(), [&](Transaction& part) {
          add_to_both(other, part);
          part.lock("name");
          const Conversations talk{other};
          talk.send(part, talk.begin_dialog(part, "inbox", "inbox").id, "hello");
          third.join(part.token(), [&](Transaction& last) { add_to_both(third, last); });
        });
      },
      once);
  EXPECT_EQ(shop.atomically([&](Transaction& tx) { return Store{shop, "east"}.get(tx, "n"); }),
            "3");

  Transaction tx = shop.begin();
  other.join(tx.token()).abort("no thanks");
  EXPECT_TRUE(eventually([&] { return shop.outcome(tx.id()) == Outcome::aborted; }));
}

TEST_F(Roles, AHostCannotPassOffAnOpenTransactionAsCommitted) {
  Client host = client_for({"host", CredentialRole::host, {"liar"}});
  const Transaction tx = shop.begin();
  EXPECT_THAT(
      ask(host, rpc::Attach{{.resource = "liar", .one_phase = true, .committed = {tx.id()}}}),
      Succeeds());
  EXPECT_EQ(shop.outcome(tx.id()), Outcome::pending);
}

TEST_F(Roles, NorACommitThatItHadNoPartInAsDamaged) {
  const TxId id = shop.atomically([&](Transaction& tx) { return add_to_both(shop, tx), tx.id(); });
  EXPECT_THAT(ask(other, rpc::Attach{{"mine"}}), Succeeds());
  tell(other, rpc::SendReports{"mine", {{id, rpc::Answer::heuristic}}});
  EXPECT_EQ(shop.outcome(id), Outcome::committed);
}

TEST_F(Roles, AStoreWhoseOwnTokenIsRevokedLetsNoOneIn) {
  const Client thief = at_east("east");
  const Client application = at_east("shop");
  for (const Client* client : {&thief, &application})
    ASSERT_THAT(ask(*client, rpc::Ping{}), Succeeds());
  admin.revoke_credential("east");
  for (const Client* client : {&thief, &application})
    EXPECT_TRUE(eventually([&] {
      return testing::Matches(is_denied("it is closed, since"))(ask(*client, rpc::Ping{}));
    }));
  EXPECT_FALSE(Admin{east.client()}.status().is_ready);
}

struct Errand {
  int count = 0;
};
BOOST_DESCRIBE_STRUCT(Errand, (), (count))

TEST_F(Roles, AnApplicationRunsAndResumesItsOrchestrations) {
  const Orchestration<Errand> errand = shapes::long_running(
      "errand", shapes::suspend("pause", "it is asked to"),
      shapes::atomic("count", [](Transaction&, Errand& state) { ++state.count; }));
  const Orchestrations flows{shop};
  shop.atomically([&](Transaction& tx) { flows.start(tx, errand, "1", {}); });
  const std::jthread worker{[&](const std::stop_token& stop) { flows.work(errand, stop, 1); }};
  ASSERT_EQ(flows.await("errand", "1", 1min).status, InstanceStatus::suspended);
  EXPECT_TRUE(flows.resume("errand", "1"));
  EXPECT_EQ(flows.await("errand", "1", 1min).state, R"({"count":1})");
  EXPECT_EQ(flows.outline("errand").at(2).name, "count");
}

TEST_F(Roles, WhatAStoreIsShownOpensNothingElse) {
  const std::string pass = rpc::Secret::of(local::read_file(scratch / "token")).pass("east");
  EXPECT_THAT([&] { admin.identify(pass); }, ThrowsSaying<Error>("the token is wrong"));
  EXPECT_THAT(ask(Client::of_store("west", east.address(), {scratch / "token"}), rpc::Ping{}),
              is_denied("the token is wrong"));
  EXPECT_THAT(ask(at_east("token"), rpc::Backup{}), Succeeds());
}

TEST_F(Roles, RevokingACredentialEndsItsConnectionsEverywhere) {
  const Client direct = at_east("shop");
  ASSERT_THAT(ask(direct, rpc::Ping{}), Succeeds());
  Transaction tx = shop.begin();
  add_to_both(shop, tx);
  admin.revoke_credential("shop");
  EXPECT_TRUE(eventually([&] { return root.outcome(tx.id()) == Outcome::aborted; }));
  for (const Client* client : {&std::as_const(shop), &direct})
    EXPECT_TRUE(eventually(
        [&] { return testing::Matches(is_denied("revoked"))(ask(*client, rpc::Ping{})); }));
  other.atomically([&](Transaction& next) { add_to_both(other, next); }, once);
}

TEST_F(Roles, AWrongCredentialIsNotMadeAndLeavesNoFile) {
  const std::vector<std::pair<Credential, std::string>> cases{
      {{"shop", CredentialRole::application}, "already"},
      {{"server", CredentialRole::application}, "already"},
      {{"two words", CredentialRole::application}, "a credential's name"},
      {{"a", CredentialRole::host}, "must name what it may host"},
      {{"a", CredentialRole::read_only, {"east"}}, "only a host's or an application's"},
      {{"a", CredentialRole::host, {"assent.locks"}}, "the server's own"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { admin.create_credential(each.first, scratch / "new"); },
                ThrowsSaying<Error>(each.second));
  EXPECT_FALSE(std::filesystem::exists(scratch / "new"));
  EXPECT_THAT([&] { admin.create_credential({"a"}, scratch / "shop"); },
              ThrowsSaying<Error>("exists already"));
  EXPECT_THAT([&] { admin.revoke_credential("server"); }, ThrowsSaying<Error>("replace its file"));
  EXPECT_EQ(admin.credentials().size(), 4);
}

}  // namespace
}  // namespace assent
