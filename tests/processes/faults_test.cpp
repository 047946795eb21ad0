#include <fstream>
#include <set>
#include <sys/resource.h>

#include <assent/admin.h>
#include <assent/local/cluster.h>
#include <assent/store.h>

#include "support/matchers.h"

namespace assent::local {
namespace {

const std::string coordinator = Cluster::coordinator;

/// Threads that each add 1 to their own key in both stores, over and over.
class Faults : public testing::Test {
 protected:
  static constexpr int threads = 4;

  void start_load() {
    for (int number = 0; number < threads; ++number) {
      load.emplace_back([this, key = std::to_string(number)](const std::stop_token& stop) {
        const auto body = [&](Transaction& tx) {
          east.add(tx, key, 1);
          west.add(tx, key, 1);
        };
        while (!stop.stop_requested()) {
          client.atomically(body, {.retries = 5000, .retry_delay = 10ms, .resolve_timeout = 2min});
          ++committed;
        }
      });
    }
    await_progress();
  }

  void await_progress() {
    const std::int64_t before = committed;
    ASSERT_TRUE(eventually([&] { return committed > before + 50; }));
  }

  void audit() {
    await_progress();
    load.clear();
    for (const Store* store : {&east, &west}) {
      std::int64_t total = 0;
      for (const Row& row :
           client.atomically([&](Transaction& tx) { return store->scan(tx, "", ""); }))
        total += std::stoll(row.value);
      EXPECT_EQ(total, committed) << store->name();
    }
    EXPECT_TRUE(eventually([&] { return Admin{client}.transactions().empty(); }));
  }

  Cluster cluster{{"east", "west"}};
  Client client = cluster.client();
  Store east{client, "east"};
  Store west{client, "west"};
  std::atomic<std::int64_t> committed = 0;
  std::vector<std::jthread> load;
};

TEST_F(Faults, KillingEachProcessLosesNothingAndRepeatsNothing) {
  start_load();
  for (int round = 0; round < 2; ++round) {
    for (const std::string& member : {coordinator, std::string{"east"}, std::string{"west"}}) {
      cluster.stop(member);
      cluster.start(member);
      await_progress();
    }
  }
  audit();
}

TEST_F(Faults, SigtermDrainsAndExitsCleanly) {
  start_load();
  for (const std::string& member : {coordinator, std::string{"east"}}) {
    EXPECT_EQ(cluster.stop(member, SIGTERM), 0);
    cluster.start(member);
    await_progress();
    EXPECT_THAT(cluster.log(member), AllOf(HasSubstr("draining"), Not(HasSubstr("unfinished"))));
  }
  audit();
}

TEST_F(Faults, AFullDiskStopsTheProcessAndLosesNothing) {
  start_load();
  for (const std::string& member : {coordinator, std::string{"east"}}) {
    // From here, a write past the first few kilobytes of any file fails.
    const rlimit full{4096, 4096};
    ASSERT_EQ(prlimit(cluster.process(member).pid(), RLIMIT_FSIZE, &full, nullptr), 0);
    EXPECT_EQ(cluster.process(member).wait(), EXIT_FAILURE);
    EXPECT_THAT(cluster.log(member), HasSubstr("cannot write the log"));
    cluster.start(member);
    await_progress();
  }
  audit();
}

TEST_F(Faults, ADamagedTableStopsTheProcessAndIsNamed) {
  client.atomically([&](Transaction& tx) {
    for (int row = 0; row < 2000; ++row)
      east.put(tx, std::to_string(row), std::to_string(row * 7919));
  });
  cluster.stop("east", SIGTERM);
  cluster.start("east");  // Opening moves the rows to a table file.
  cluster.stop("east", SIGTERM);
  for (const std::filesystem::path& file :
       std::filesystem::directory_iterator{cluster.data("east") / "db"}) {
    if (file.extension() != ".sst") continue;
    std::fstream{file, std::ios::in | std::ios::out}.seekp(
        static_cast<std::streamoff>(file_size(file) / 2))
        << "damage";
  }
  EXPECT_ANY_THROW({
    cluster.start("east");
    client.atomically([&](Transaction& tx) { east.scan(tx, "", ""); },
                      {.retries = 3, .retry_delay = 100ms});
  });
  EXPECT_THAT(cluster.log("east"), AllOf(HasSubstr("checksum mismatch"), HasSubstr(".sst")));
}

TEST_F(Faults, AClientThatIsKilledFreesItsLocksLongBeforeItsTimeout) {
  Process shell{cluster.aimed({sibling_program("assent"), "shell"})};
  shell.write("begin --timeout 1h\nput east k theirs\nput main k theirs\n");
  for (int answer = 0; answer < 3; ++answer) ASSERT_EQ(shell.read_line(), "ok");
  shell.signal(SIGKILL);
  client.atomically(
      [&](Transaction& tx) {
        EXPECT_EQ(east.get(tx, "k"), std::nullopt);
        EXPECT_EQ((Store{client, "main"}.get(tx, "k")), std::nullopt);
      },
      {.timeout = 8s});
}

TEST_F(Faults, AnUnreachablePartyIsNamed) {
  const auto write = [&] {
    client.atomically([&](Transaction& tx) { west.put(tx, "k", "v"); }, {.retries = 0});
  };
  write();
  cluster.stop("west");
  EXPECT_THAT(write, ThrowsSaying<PersistenceException>("\"west\""));
  cluster.stop(coordinator);
  EXPECT_THAT(write, ThrowsSaying<PersistenceException>("the coordinator"));
}

TEST_F(Faults, AnOutcomeThatStaysUnknownCarriesItsIdAndIsNotRetried) {
  /// Kills the coordinator at the moment that only it could tell the caller of the commit.
  struct Assassin final : Resource {
    explicit Assassin(Cluster& cluster) : cluster{cluster} {}
    Vote prepare(TxId /*tx*/) override { return Vote::yes; }
    void commit(TxId /*tx*/) override {
      if (!std::exchange(has_struck, true)) cluster.process(coordinator).signal(SIGKILL);
    }
    void abort(TxId /*tx*/) override {}
    std::vector<TxId> recover() override { return {}; }
    Cluster& cluster;
    bool has_struck = false;
  };
  const auto assassin = client.host("assassin", std::make_shared<Assassin>(cluster));
  int runs = 0;
  const auto body = [&](Transaction& tx) {
    ++runs;
    east.add(tx, "n", 1);
    tx.enlist("assassin");
  };
  try {
    client.atomically(body, {.resolve_timeout = 200ms});
    FAIL() << "the outcome was known";
  } catch (const OutcomeUnknown& unknown) {
    cluster.start(coordinator);
    EXPECT_EQ(client.outcome(unknown.id()), Outcome::committed);
  }
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(client.atomically([&](Transaction& tx) { return east.get(tx, "n"); }), "1");
}

TEST(Chaos, CtrlCEndsARunEarlyAndLeavesNothing) {
  const Scratch scratch;
  Process run{{"env", "TMPDIR=" + scratch.path().string(), sibling_program("assent-chaos"), "run",
               "--seconds", "3600", "--report", "/dev/null"}};
  run.read_line();
  kill(-run.pid(), SIGINT);  // To its whole group, as a terminal does.
  EXPECT_EQ(run.wait(), 0);
  EXPECT_TRUE(is_empty(scratch.path()));
}

/// The time of day is faked for the coordinator alone, and can be changed while it runs.
TEST(Clocks, ATimeOfDayThatJumpsRepeatsNoIdAndFiresNoTimeout) {
  const Scratch scratch;
  const auto set_clock = [&](const std::string& offset) {
    std::ofstream{scratch / "next"} << offset;
    std::filesystem::rename(scratch / "next", scratch / "offset");
  };
  const Cluster::Launch with_fake_clock{{"LD_PRELOAD=" FAKE_CLOCK,
                                         "ASAN_OPTIONS=verify_asan_link_order=0",
                                         "CLOCK_OFFSET_FILE=" + (scratch / "offset").string()}};
  Cluster cluster;

  const TxId before = cluster.client().begin().id();
  cluster.stop(coordinator);
  set_clock("-315576000");
  cluster.start(coordinator, with_fake_clock);
  Client client = cluster.client();
  Transaction tx = client.begin();
  EXPECT_GT(tx.id(), before);

  client.join(tx.token(), [&](Transaction& part) { Store{client, "main"}.put(part, "k", "v"); });
  set_clock("315576000");
  EXPECT_EQ(Admin{client}.transactions().size(), 1);
  tx.commit();
  cluster.stop(coordinator, SIGTERM);

  std::set<std::string> years;
  std::istringstream log{cluster.log(coordinator)};
  for (std::string line; std::getline(log, line);) years.insert(line.substr(0, 5));
  EXPECT_EQ(years.size(), 3) << "the clock was not really faked";
}

/// Other tests count on it.
TEST(Signals, AProcessHasStoppedByTheTimeThatItHasBeenToldTo) {
  local::Cluster cluster;
  const local::Process& server = cluster.process(local::Cluster::coordinator);
  for (int round = 0; round < 50; ++round) {
    server.signal(SIGSTOP);
    for (const auto& thread :
         std::filesystem::directory_iterator{fmt::format("/proc/{}/task", server.pid())})
      ASSERT_THAT(local::read_file(thread.path() / "stat"), HasSubstr(") T "));
    server.signal(SIGCONT);
  }
}

}  // namespace
}  // namespace assent::local
