#include <csignal>

#include <assent/admin.h>
#include <assent/conversations.h>
#include <assent/restore.h>

#include "databases.h"
#include "support/tool.h"

namespace assent {
namespace {

/// An application's transfer, with both of its branches prepared and one more vote awaited.
class SqlRecovery : public TwoBanks {
 protected:
  void prepare_a_transfer() {
    const Teller from{*application, left_bank};
    const Teller to{*application, right_bank};
    Transaction tx = application->begin({.resolve_timeout = 60s});
    id = tx.id();
    from.add(tx, -10);
    to.add(tx, 10);
    connection = from.connection(tx);
    tx.enlist("gate");
    told = meanwhile([tx = std::move(tx)]() mutable { tx.commit(); });
    ASSERT_TRUE(eventually([&] { return left_bank.prepared() + right_bank.prepared() == 2; }));
    // The databases may show them before their votes have come in.
    ASSERT_TRUE(eventually([&] {
      return Admin{client}.transactions().at(0).waiting_for == std::vector<std::string>{"gate"};
    }));
  }

  bool comes_to(int left_balance, int right_balance) {
    return eventually([&] {
      return left_bank.prepared() + right_bank.prepared() == 0 &&
             left_bank.balance() == left_balance && right_bank.balance() == right_balance;
    });
  }

  /// Leaves a branch as an application would that prepared it and died.
  void prepare_by_hand(const TxId& tx, const std::string& also_in_mariadb = "") {
    if (left_bank.is_postgres()) {
      const auto session = left_bank.server().connect(left_bank.name());
      const auto number =
          session->query("BEGIN; UPDATE accounts SET balance = 0; SELECT pg_current_xact_id()")
              .one<std::string>();
      session->query(fmt::format("PREPARE TRANSACTION 'assent:{}:{}'", tx, number));
      return;
    }
    left_bank.query(
        fmt::format("XA START {0}; UPDATE accounts SET balance = 0; {1} XA END {0}; XA PREPARE {0}",
                    fmt::format("'{}', '{}:7', 0x41534e54", tx,
                                left_bank.query("SELECT MD5(DATABASE())").one<std::string>()),
                    also_in_mariadb));
  }

  void restart_server() {
    server.reset();
    start_server();
  }

  std::vector<TxSummary> listed() { return Admin{new_client()}.transactions(); }

  Client bystander = new_client();
  Hosted<Gate> gate = bystander.host("gate", std::make_shared<Gate>());
  std::optional<Client> application = new_client();
  TxId id;
  std::int64_t connection = 0;
  std::future<void> told;
};

TEST_P(SqlRecovery, SweepsLeaveAloneABranchWhoseOtherVoteIsAwaited) {
  prepare_a_transfer();
  EXPECT_EQ(told.wait_for(3500ms), std::future_status::timeout);
  gate->open();
  told.get();
  EXPECT_EQ(left_bank.balance(), 90);
  EXPECT_EQ(right_bank.balance(), 110);
}

TEST_P(SqlRecovery, TheServerCommitsForAnApplicationThatNeverReturns) {
  prepare_a_transfer();
  application.reset();
  gate->open();
  EXPECT_TRUE(comes_to(90, 110));
  EXPECT_TRUE(eventually([&] { return listed().empty() && left_bank.marks() == 0; }));
  EXPECT_EQ(client.outcome(id), Outcome::committed);
}

TEST_P(SqlRecovery, AndRollsBackForOne) {
  prepare_a_transfer();
  application.reset();
  gate->open(Vote::no);
  EXPECT_TRUE(comes_to(100, 100));
  EXPECT_EQ(client.outcome(id), Outcome::aborted);
}

TEST_P(SqlRecovery, NeitherSlowSweepsNorAClientOfTheWrongDatabaseHoldThatUp) {
  prepare_a_transfer();
  const auto slowing = right_bank.server().connect(right_bank.name());
  slowing->query("BEGIN; LOCK TABLE assent.marks");
  const std::jthread nagging{[&](const std::stop_token& stop) {
    Client wrong = new_client();
    const sql::Database database{
        wrong,
        right_bank.server().source(left_bank.name(), right_bank.server().url(right_bank.name()))};
    while (!stop.stop_requested())
      EXPECT_THROW(wrong.atomically([&](Transaction& tx) { database.execute(tx, "SELECT 1"); }),
                   Error);
  }};
  application.reset();
  gate->open();
  EXPECT_TRUE(comes_to(90, 110));
}

TEST_P(SqlRecovery, NorDoesAFrozenBackend) {
  prepare_a_transfer();
  const auto keeper = right_bank
                          .query(
                              "SELECT pid FROM pg_stat_activity WHERE datname = current_database() "
                              "AND backend_type = 'client backend' ORDER BY backend_start LIMIT 1")
                          .one<int>();
  application.reset();
  kill(keeper, SIGSTOP);
  gate->open();
  EXPECT_TRUE(comes_to(90, 110));
  kill(keeper, SIGCONT);
}

TEST_P(SqlRecovery, ABranchWhoseBackendIsKilledIsCommittedOnANewConnection) {
  prepare_a_transfer();
  left_bank.kill_connection(connection);
  gate->open();
  told.get();
  EXPECT_EQ(left_bank.balance(), 90);
}

TEST_P(SqlRecovery, ADecisionOutlastsTheDatabaseTheApplicationAndTheCoordinator) {
  prepare_a_transfer();
  left_bank.server().crash();
  gate->open();
  ASSERT_TRUE(eventually([&] { return right_bank.balance() == 110; }));
  application.reset();
  restart_server();
  EXPECT_THAT(listed().at(0).waiting_for, testing::Contains(left_bank.name()));
  left_bank.server().start();
  EXPECT_TRUE(comes_to(90, 110));
  EXPECT_TRUE(eventually([&] { return listed().empty(); }));
}

TEST_P(SqlRecovery, APrepareThatLandsAfterTheScanThatFollowedARestartIsRolledBack) {
  const TxId before = client.begin().id();
  restart_server();
  client.atomically([&](Transaction& tx) { left.add(tx, 1); }, briskly);
  // The mark goes only once the new server has swept twice.
  ASSERT_TRUE(eventually([&] { return left_bank.marks() == 0; }));
  prepare_by_hand(before);
  EXPECT_TRUE(comes_to(101, 100));
}

TEST_P(SqlRecovery, ABranchThatItsLivingOwnerHasLostIsRolledBack) {
  const Transaction tx = client.begin();
  prepare_by_hand(tx.id());
  EXPECT_TRUE(comes_to(100, 100));
  EXPECT_EQ(client.outcome(tx.id()), Outcome::aborted);
}

TEST_P(SqlRecovery, ASecondCoordinatorListsTheFirstOnesBranchAndLeavesItAlone) {
  prepare_a_transfer();
  const Server second{scratch / "second", {.databases = {left_bank.source()}}};
  Client theirs = second.client();
  ASSERT_TRUE(eventually([&] { return !Admin{theirs}.transactions().empty(); }));
  EXPECT_EQ(Admin{theirs}.transactions().at(0).tx, id);
  EXPECT_EQ(Admin{theirs}.transactions().at(0).phase, Phase::foreign);
  theirs.atomically(
      [teller = Teller{theirs, left_bank}](Transaction& tx) { teller.add(tx, 1, "bob"); }, once);

  gate->open();
  told.get();
  EXPECT_EQ(left_bank.balance(), 90);
  EXPECT_TRUE(eventually([&] { return Admin{theirs}.transactions().empty(); }));
}

TEST_P(SqlRecovery, ABranchIsListedAndForcedInItsDatabaseWhileTheCoordinatorIsGone) {
  id = client.begin().id();
  server.reset();
  prepare_by_hand(id);
  const auto tx = [&](const local::Words& words) {
    using local::operator+;
    const local::Finished finished = local::run_to_the_end(local::assent_with(
        local::Words{"tx"} + words +
        local::Words{"--participant", "bank=" + left_bank.server().url(left_bank.name())}));
    return finished.output + finished.errors;
  };
  EXPECT_THAT(tx({"list"}), HasSubstr(to_string(id) + "  in-doubt"));
  EXPECT_EQ(tx({"resolve", to_string(id), "abort"}), "ok\n");
  EXPECT_THAT(tx({"resolve", to_string(id), "commit"}), HasSubstr("is not in doubt"));
  EXPECT_TRUE(comes_to(100, 100));
}

TEST_P(SqlRecovery, AForcedCommitOfWhatWasNeverDecidedIsReported) {
  client.atomically([&](Transaction& tx) { left.read(tx); });
  id = client.begin().id();
  server.reset();
  prepare_by_hand(
      id, fmt::format(
              "INSERT INTO assent_marks (tx, receipt, has_committed) VALUES ('{}', 7, true);", id));
  ASSERT_EQ(local::run_to_the_end(
                local::assent_with({"tx", "resolve", to_string(id), "commit", "--participant",
                                    "bank=" + left_bank.server().url(left_bank.name())}))
                .output,
            "ok\n");
  start_server();
  ASSERT_TRUE(eventually([&] { return !listed().empty(); }));
  EXPECT_EQ(listed().at(0).phase, Phase::heuristic);
}

TEST_P(SqlRecovery, ARestoredServerLeavesANewerBranchToAnOperator) {
  Admin{client}.backup(scratch / "backup");
  id = client.begin().id();
  server.reset();
  prepare_by_hand(id);
  std::filesystem::remove_all(scratch / "data");
  restore(scratch / "backup", scratch / "data");
  start_server();
  ASSERT_TRUE(eventually([&] { return !listed().empty(); }));
  EXPECT_EQ(listed().at(0).phase, Phase::foreign);
  Admin{new_client()}.resolve(id, Outcome::committed);
  EXPECT_TRUE(comes_to(0, 100));
}

TEST_P(SqlRecovery, ApplicationsWithCredentialsOfTheirOwnShareATransaction) {
  const auto client_for = [&](const std::string& name) {
    Admin{client}.create_credential({name, CredentialRole::application}, scratch / name);
    return Client{port.address(), {scratch / name}};
  };
  Client payer = client_for("payer");
  Client payee = client_for("payee");
  const Teller from{payer, left_bank};
  const Teller to{payee, right_bank};
  payer.atomically(
      [&](Transaction& tx) {
        from.add(tx, -10);
        payee.join(tx.token(), [&](Transaction& part) { to.add(part, 10); });
      },
      once);
  EXPECT_TRUE(comes_to(90, 110));
}

TEST_P(SqlRecovery, AnotherProgramsPreparedTransactionIsNotTouched) {
  const bool is_postgres = left_bank.is_postgres();
  left_bank.query(is_postgres ? "BEGIN; UPDATE accounts SET balance = 1 WHERE name = 'bob'; "
                                "PREPARE TRANSACTION 'assent:theirs:1'"
                              : "XA START 'theirs'; UPDATE accounts SET balance = 1 WHERE name = "
                                "'bob'; XA END 'theirs'; XA PREPARE 'theirs'");
  prepare_a_transfer();
  application.reset();
  gate->open(Vote::no);
  EXPECT_TRUE(comes_to(100, 100));
  left_bank.finish_by_hand("COMMIT");
  EXPECT_EQ(left_bank.balance("bob"), 1);
}

TEST_P(SqlRecovery, RecoveryReconnectsWhenItsIdleConnectionIsClosed) {
  prepare_a_transfer();
  application.reset();
  const std::string others =
      left_bank.is_postgres()
          ? "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> "
            "pg_backend_pid() AND backend_type = 'client backend'"
          : "SELECT id FROM information_schema.PROCESSLIST WHERE db = DATABASE() AND id <> "
            "CONNECTION_ID()";
  int closed = 0;
  for (const auto& [number] : left_bank.query(others).as<std::int64_t>()) {
    if (sql::caught([&, number = number] { return left_bank.kill_connection(number), Nothing{}; }))
      ++closed;
  }
  EXPECT_GT(closed, 0);
  gate->open();
  EXPECT_TRUE(comes_to(90, 110));
}

TEST_P(SqlRecovery, ABranchRolledBackByHandIsAHeuristicOutcomeUntilForgotten) {
  prepare_a_transfer();
  left_bank.kill_connection(connection);
  left_bank.finish_by_hand("ROLLBACK");
  gate->open();
  EXPECT_THAT([&] { told.get(); },
              ThrowsSaying<HeuristicOutcome>("committed, but someone rolled back its branch in \"" +
                                             left_bank.name()));

  restart_server();
  EXPECT_EQ(new_client().outcome(id), Outcome::heuristic);
  EXPECT_EQ(listed().at(0).phase, Phase::heuristic);
  EXPECT_THAT(listed().at(0).participants, ElementsAre(left_bank.name()));
  Admin{new_client()}.forget(id);
  EXPECT_TRUE(eventually([&] { return listed().empty(); }));
  EXPECT_THAT([&] { Admin{new_client()}.forget(id); }, ThrowsSaying<Error>("no heuristic outcome"));
}

TEST_P(SqlRecovery, SoIsOneCommittedByHandWhoseTransactionAborts) {
  prepare_a_transfer();
  left_bank.kill_connection(connection);
  left_bank.finish_by_hand("COMMIT");
  gate->open(Vote::no);
  EXPECT_TRUE(eventually([&] { return client.outcome(id) == Outcome::heuristic; }));
}

TEST_P(SqlRecovery, OneFinishedTheRightWayByHandIsNot) {
  prepare_a_transfer();
  left_bank.kill_connection(connection);
  left_bank.finish_by_hand("COMMIT");
  gate->open();
  told.get();
  EXPECT_TRUE(eventually([&] { return listed().empty() && left_bank.marks() == 0; }));
  EXPECT_EQ(client.outcome(id), Outcome::committed);
}

TEST_P(SqlRecovery, AfterARestartTheDatabaseSaysWhatCommittedInOnePhaseAndStopsTheRest) {
  client.atomically([&](Transaction& tx) { left.read(tx); });
  Transaction landed = client.begin();
  Transaction late = client.begin();
  server.reset();
  const auto commit_alone = [&](const TxId& tx) {
    left_bank.query(
        fmt::format("INSERT INTO assent{}marks (tx, receipt, has_committed) VALUES ('{}', 0, true)",
                    left_bank.is_postgres() ? '.' : '_', tx));
  };
  commit_alone(landed.id());
  start_server();

  EXPECT_EQ(new_client().outcome(late.id()), Outcome::aborted);
  EXPECT_THAT([&] { commit_alone(late.id()); }, ThrowsSaying<Error>("uplicate"));
  EXPECT_TRUE(eventually([&] { return left_bank.marks() == 0; }));
  restart_server();
  EXPECT_EQ(new_client().outcome(landed.id()), Outcome::committed);
}

TEST_P(SqlRecovery, AMessageIsNotReceivedBeforeADatabaseThatCommitsLateHasItsRow) {
  const Conversations talk{client};
  talk.create_queue("news");
  Transaction tx = client.begin();
  left.add(tx, -10);
  talk.send(tx, talk.begin_dialog(tx, "news", "news").id, "alice has paid");
  tx.enlist("gate");
  told = meanwhile([&] { tx.commit(); });
  ASSERT_TRUE(eventually([&] {
    return !listed().empty() && listed().at(0).waiting_for == std::vector<std::string>{"gate"};
  }));
  left_bank.server().crash();
  gate->open();

  const auto receive = [&](Duration wait) {
    return client.atomically(
        [&](Transaction& own) { return talk.receive(own, "news", {.wait = wait}); });
  };
  EXPECT_FALSE(receive(500ms));
  left_bank.server().start();
  EXPECT_TRUE(receive(50s));
  EXPECT_EQ(left_bank.balance(), 90);
  told.get();
}

TEST_P(SqlRecovery, ABranchThatChangedItsRoleIsStillFinished) {
  const std::string login = right_bank.name() + "_login";
  right_bank.query(
      fmt::format("CREATE ROLE {0}_clerk; CREATE ROLE {0} LOGIN IN ROLE {0}_clerk; GRANT ALL ON "
                  "accounts TO {0}_clerk;"
                  "GRANT CREATE ON DATABASE {1} TO {0}",
                  login, right_bank.name()));
  client.atomically([&](Transaction& tx) { right.read(tx); });
  server.reset();
  right_bank.query("DROP SCHEMA assent CASCADE");
  const sql::Source source =
      right_bank.server().source("plain", right_bank.server().url(right_bank.name(), login));
  const Server plain{scratch / "plain", {.databases = {source}}};
  Client user = plain.client();
  user.atomically(
      [&, teller = Teller{user, right_bank, source}](Transaction& tx) {
        teller.execute(tx, "SET LOCAL ROLE " + login + "_clerk");
        teller.add(tx, 1);
        Store{user, "main"}.put(tx, "k", "v");
      },
      once);
  EXPECT_EQ(right_bank.balance(), 101);
}

INSTANTIATE_TEST_SUITE_P(, SqlRecovery, both_kinds, name_of_kind);

}  // namespace
}  // namespace assent
