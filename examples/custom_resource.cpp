// A participant of your own: a folder of letters, each of which is sent only if its transaction
// commits.
//
//     custom_resource DATA_DIRECTORY

#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <unistd.h>

#include <assent/server.h>
#include <assent/store.h>

namespace {

namespace fs = std::filesystem;

void sync_to_disk(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY);
  const bool synced = file >= 0 && fsync(file) == 0;
  close(file);
  if (!synced) throw std::runtime_error{"cannot sync " + path.string()};
}

/// A letter is in memory, then in ID.prepared, and at last in ID.sent. Everything here runs on the
/// resource's own thread, so it needs no mutex.
class Outbox final : public assent::Resource {
 public:
  explicit Outbox(fs::path folder) : folder_{std::move(folder)} {
    fs::create_directories(folder_);
    sync_to_disk(folder_ / "..");
  }

  void write(assent::TxId tx, const std::string& line) { drafts_[tx] += line + '\n'; }

  assent::Vote prepare(assent::TxId tx) override {
    const auto draft = drafts_.extract(tx);
    if (!draft) return assent::Vote::read_only;
    std::ofstream out{file(tx, ".prepared")};
    if (!(out << draft.mapped() << std::flush)) return assent::Vote::no;
    // A yes must survive a crash.
    sync_to_disk(file(tx, ".prepared"));
    sync_to_disk(folder_);
    return assent::Vote::yes;
  }

  void commit(assent::TxId tx) override {
    // This may be a repeat.
    if (fs::exists(file(tx, ".prepared"))) fs::rename(file(tx, ".prepared"), file(tx, ".sent"));
    sync_to_disk(folder_);
  }

  void abort(assent::TxId tx) override {
    drafts_.erase(tx);
    fs::remove(file(tx, ".prepared"));
  }

  std::vector<assent::TxId> recover() override {
    std::vector<assent::TxId> prepared;
    for (const fs::path& path : fs::directory_iterator{folder_}) {
      const auto tx = assent::TxId::parse(path.stem().string());
      if (tx && path.extension() == ".prepared") prepared.push_back(*tx);
    }
    return prepared;
  }

 private:
  fs::path file(assent::TxId tx, const char* ending) const {
    return folder_ / (to_string(tx) + ending);
  }

  fs::path folder_;
  std::map<assent::TxId, std::string> drafts_;
};

void run(const fs::path& data) {
  const assent::Server server{data};
  assent::Client client = server.client();
  const assent::Store stock{client, "main"};
  const auto outbox = client.host("outbox", Outbox{data / "outbox"});

  client.atomically([&](assent::Transaction& tx) { stock.put(tx, "kettles", "1"); });
  for (const std::string customer : {"alice", "bob"}) {
    try {
      client.atomically([&](assent::Transaction& tx) {
        outbox.use(tx, [&](Outbox& letters) {
          letters.write(tx.id(), customer + ": your kettle has shipped");
        });
        if (stock.add(tx, "kettles", -1) < 0) throw std::out_of_range{"none left for " + customer};
      });
    } catch (const std::out_of_range& refusal) {
      std::cout << refusal.what() << '\n';
    }
  }

  for (const fs::path& letter : fs::directory_iterator{data / "outbox"}) {
    std::cout << "sent: " << std::ifstream{letter}.rdbuf();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  run(argc > 1 ? argv[1] : "example-data");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
