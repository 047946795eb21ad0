#include <fstream>

#include <assent/local/process.h>
#include <assent/server.h>
#include <assent/store.h>

#include "support/matchers.h"

namespace assent {
namespace {

namespace fs = std::filesystem;

constexpr int rows = 200;

class Damage : public testing::Test {
 protected:
  Damage() {
    const Server server{data};
    Client client = server.client();
    for (int row = 0; row < rows; ++row) {
      client.atomically([&](Transaction& tx) {
        Store{client, "main"}.put(tx, std::to_string(row), std::string(500, 'x'));
      });
    }
  }

  fs::path log_file() const { return file_named(".log"); }

  fs::path file_named(const std::string& part) const {
    for (const auto& entry : fs::directory_iterator{data / "db"}) {
      if (entry.path().filename().string().contains(part)) return entry.path();
    }
    throw std::runtime_error{"RocksDB has no file like " + part};
  }

  /// Where the records end, and the zeros begin.
  std::size_t log_end() const { return local::read_file(log_file()).find_last_not_of('\0') + 1; }

  static void overwrite(const fs::path& file, std::size_t offset, const std::string& bytes) {
    std::fstream stream{file, std::ios::in | std::ios::out | std::ios::binary};
    stream.seekp(static_cast<std::streamoff>(offset)) << bytes;
  }

  std::size_t count_rows() const {
    const Server server{data};
    Client client = server.client();
    return client
        .atomically([&](Transaction& tx) { return Store{client, "main"}.scan(tx, "", ""); })
        .size();
  }

  /// Twice, since the first refusal must not have destroyed the evidence.
  void expect_refusal(const std::string& text) const {
    for (int start = 0; start < 2; ++start)
      EXPECT_THAT([&] { count_rows(); }, ThrowsSaying<Error>(text));
  }

  local::Scratch scratch;
  fs::path data = scratch / "data";
};

TEST_F(Damage, NoneLeavesEveryRowAndADirectoryForItsOwnerOnly) {
  EXPECT_EQ(count_rows(), rows);
  EXPECT_EQ(fs::status(data).permissions(), fs::perms::owner_all);
}

TEST_F(Damage, ATornLastWriteIsNoDamage) {
  overwrite(log_file(), log_end() + 1, "\x11\x22\x33\x44\x55\x01\x01half a record");
  EXPECT_EQ(count_rows(), rows);
}

TEST_F(Damage, OneChangedByteIsRefusedAndMendingItLosesNothing) {
  const std::string intact = local::read_file(log_file());
  for (const std::size_t offset : {std::size_t{20}, log_end() / 2, log_end() - 3}) {
    overwrite(log_file(), offset, {static_cast<char>(~intact[offset])});
    expect_refusal("its log is damaged: synced batch");
    overwrite(log_file(), 0, intact);
  }
  EXPECT_EQ(count_rows(), rows);
}

TEST_F(Damage, AZeroedPageIsRefusedEvenIfTheWatermarkLags) {
  overwrite(log_file(), 32768, std::string(4096, '\0'));
  overwrite(data / "watermark", 0, std::string(8, '\0').append(8, '\xff'));
  expect_refusal("its log is damaged");
}

TEST_F(Damage, ATruncatedLogIsRefused) {
  fs::resize_file(log_file(), log_end() / 2);
  expect_refusal("its log is damaged");
}

TEST_F(Damage, AMissingLogOrDatabaseIsRefused) {
  fs::remove(log_file());
  expect_refusal("cannot open the data directory");
  fs::remove_all(data / "db");
  expect_refusal("synced batch 1 is missing");
}

TEST_F(Damage, ADamagedManifestOrMissingTableIsRefused) {
  count_rows();  // Opening moves the rows to a table file.
  const fs::path manifest = file_named("MANIFEST");
  const std::string intact = local::read_file(manifest);
  overwrite(manifest, 20, {static_cast<char>(~intact[20])});
  expect_refusal("cannot open the data directory");
  overwrite(manifest, 0, intact);
  fs::remove(file_named(".sst"));
  expect_refusal("No such file");
}

TEST_F(Damage, ADamagedOrMissingWatermarkIsRefused) {
  overwrite(data / "watermark", 3, "x");
  expect_refusal("its watermark file is damaged");
  fs::remove(data / "watermark");
  expect_refusal("its watermark file is missing");
}

TEST_F(Damage, ADirectoryInUseIsRefused) {
  const Server first{data};
  expect_refusal("it is in use by another server");
}

}  // namespace
}  // namespace assent
