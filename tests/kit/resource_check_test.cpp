// The resource kit, as a user would use it: on a sound resource, and on five plausible mistakes.

#include <fstream>
#include <map>

#include <gmock/gmock.h>

#include <assent/kit/resource_check.h>

namespace {

namespace fs = std::filesystem;
using assent::TxId;
using testing::HasSubstr;

/// Each transaction's item goes from memory to ID.prepared to ID.done.
class Folder : public assent::Resource {
 public:
  explicit Folder(fs::path path) : path_{std::move(path)} {}

  void write(TxId tx, int item) { drafts_[tx] = item; }

  int count(int item) const {
    int found = 0;
    for (const fs::path& file : fs::directory_iterator{path_}) {
      std::ifstream in{file};
      for (int next = 0; file.extension() == ".done" && in >> next;) found += next == item ? 1 : 0;
    }
    return found;
  }

  assent::Vote prepare(TxId tx) override {
    std::ofstream{file(tx, ".prepared")} << drafts_.at(tx) << '\n';
    return assent::Vote::yes;
  }

  void commit(TxId tx) override {
    if (fs::exists(file(tx, ".prepared"))) fs::rename(file(tx, ".prepared"), file(tx, ".done"));
  }

  void abort(TxId tx) override { fs::remove(file(tx, ".prepared")); }

  std::vector<TxId> recover() override {
    std::vector<TxId> prepared;
    for (const fs::path& file : fs::directory_iterator{path_}) {
      if (file.extension() == ".prepared")
        prepared.push_back(TxId::parse(file.stem().string()).value());
    }
    return prepared;
  }

 protected:
  fs::path file(TxId tx, const char* ending) const { return path_ / (to_string(tx) + ending); }
  const std::map<TxId, int>& drafts() const { return drafts_; }

 private:
  fs::path path_;
  std::map<TxId, int> drafts_;
};

template <class R>
std::string check() {
  return assent::kit::check_resource<R>(
      {.open = [](const fs::path& path) { return std::make_unique<R>(path); },
       .work = [](R& resource, TxId tx, int item) { resource.write(tx, item); },
       .count = [](R& resource, int item) { return resource.count(item); }});
}

TEST(ResourceCheck, PassesASoundResource) {
  EXPECT_EQ(check<Folder>(), "");
}

TEST(ResourceCheck, CatchesAYesThatIsOnlyInMemory) {
  struct Forgetful : Folder {
    using Folder::Folder;
    assent::Vote prepare(TxId /*tx*/) override { return assent::Vote::yes; }
    void commit(TxId tx) override {
      if (drafts().contains(tx)) std::ofstream{file(tx, ".done")} << drafts().at(tx);
    }
  };
  EXPECT_EQ(check<Forgetful>(),
            "a yes must survive a crash, but recover does not list transaction 0; "
            "after: recover, work 0, prepare 0, crash, recover");
}

TEST(ResourceCheck, CatchesACommitThatAppliesItsWorkEachTime) {
  struct Eager : Folder {
    using Folder::Folder;
    void commit(TxId tx) override {
      std::ofstream{file(tx, ".done"), std::ios::app}
          << std::ifstream{file(tx, ".prepared")}.rdbuf();
    }
  };
  EXPECT_THAT(check<Eager>(),
              HasSubstr("a repeated commit must change nothing, but the count of item 0 is 2"));
}

TEST(ResourceCheck, CatchesACommitThatCannotBeRepeated) {
  struct Strict : Folder {
    using Folder::Folder;
    void commit(TxId tx) override { fs::rename(file(tx, ".prepared"), file(tx, ".done")); }
  };
  EXPECT_THAT(check<Strict>(), HasSubstr("finished or lost must be harmless, but it threw"));
}

TEST(ResourceCheck, CatchesAnAbortThatLeavesThePromiseBehind) {
  struct Untidy : Folder {
    using Folder::Folder;
    void abort(TxId /*tx*/) override {}
  };
  EXPECT_THAT(check<Untidy>(), HasSubstr("commit and abort must end a transaction"));
}

TEST(ResourceCheck, CatchesARecoveryThatDecidesForItself) {
  struct Hasty : Folder {
    using Folder::Folder;
    std::vector<TxId> recover() override {
      std::vector<TxId> prepared = Folder::recover();
      for (const TxId& tx : prepared) commit(tx);
      return prepared;
    }
  };
  EXPECT_THAT(check<Hasty>(), HasSubstr("work must have no effect until its commit"));
}

}  // namespace
