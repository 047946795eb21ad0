#include <rapidcheck.h>

#include <assent/rpc/codec.h>
#include <assent/sim/disk.h>
#include <assent/wal/log.h>

#include "support/matchers.h"

namespace assent::wal {
namespace {

using Rows = std::map<std::string, std::string>;

/// A log on a simulated disk.
class Rig {
 public:
  Rig() { reopen(); }

  void reopen(const std::string& owner = "a test") {
    log.reset();
    log.emplace(machine_, sim::open_disk(world, machine_, storage), owner);
  }

  void run_for(Duration time) {
    for (const Instant end = world.now() + time; world.step(end);) {
    }
  }

  Rows rows() const {
    Rows found;
    log->scan("k", "l", [&](std::string_view key, std::string_view value) {
      return found.emplace(key, value).second;
    });
    return found;
  }

  sim::World world{1};
  sim::Storage storage;

 private:
  sim::Machine machine_{world, "machine"};

 public:
  std::optional<Log> log;
};

TEST(Log, AllWhoWaitDuringOneSyncShareTheNext) {
  Rig rig;
  int durable = 0;
  for (int i = 0; i < 50; ++i) {
    rig.log->append("topic", "body");
    rig.log->force([&] { ++durable; });
    rig.run_for(5us);
  }
  EXPECT_EQ(durable, 0);
  rig.run_for(5ms);
  EXPECT_EQ(durable, 50);
  EXPECT_EQ(rig.storage.syncs, 2);
}

TEST(Log, IsQuietWhenNothingChanges) {
  Rig rig;
  rig.run_for(1h);
  EXPECT_EQ(rig.storage.syncs, 1);
}

TEST(Log, RefusesAnotherOwnersDirectoryAndAnotherFormat) {
  Rig rig;
  rig.run_for(1s);
  EXPECT_THAT([&] { rig.reopen("a store"); },
              ThrowsSaying<Error>("belongs to a test, not to a store"));
  rig.storage.rows.at("header").at(6) = 2;
  EXPECT_THAT([&] { rig.reopen(); },
              ThrowsSaying<Error>("is in format 2, and this release reads format 1"));
}

/// What a log should hold.
struct Model {
  Rows rows;
  std::map<RecordId, std::string> records;

  friend bool operator==(const Model&, const Model&) = default;
};

void change_at_random(Log& log, Model& model) {
  const std::string key = "k" + std::to_string(*rc::gen::inRange(0, 6));
  const std::string value = std::to_string(*rc::gen::arbitrary<int>());
  const int action = *rc::gen::resize(100, rc::gen::inRange(0, 5));
  if (action == 0) {
    log.put(key, model.rows[key] = value);
  } else if (action == 1) {
    log.erase(key);
    model.rows.erase(key);
  } else if (action == 2 || model.records.empty()) {
    // Large enough that lingering records are carried forward.
    const std::string body = value + std::string(300'000, ' ');
    model.records[log.append("topic", body)] = value;
  } else {
    const auto record = action == 3
                            ? std::prev(model.records.end())
                            : std::next(model.records.begin(), std::ssize(model.records) / 2);
    log.release(record->first);
    model.records.erase(record);
  }
}

TEST(Log, ACrashKeepsAPrefixWithAllThatWasForced) {
  EXPECT_TRUE(rc::check([] {
    Rig rig;
    std::vector<Model> history(1);
    std::size_t durable = 0;
    for (int turn = 0; turn < 60; ++turn) {
      history.push_back(history.back());
      change_at_random(*rig.log, history.back());
      if (*rc::gen::arbitrary<bool>())
        rig.log->force([&durable, at = history.size() - 1] { durable = at; });
      rig.run_for(rig.world.about(700us));
      RC_ASSERT(rig.rows() == history.back().rows);
      if (rig.world.random() % 25 != 0) continue;

      rig.storage.keeps_unsynced = *rc::gen::arbitrary<bool>();
      rig.reopen();
      Model found{rig.rows()};
      for (const Record& record : rig.log->take_recovered("topic")) {
        found.records[record.id] = record.body.substr(0, record.body.find(' '));
      }
      RC_ASSERT(std::count(history.begin() + static_cast<std::ptrdiff_t>(durable), history.end(),
                           found) > 0);
      history = {found};
      durable = 0;
    }
  }));
}

}  // namespace
}  // namespace assent::wal
