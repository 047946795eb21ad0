#include <deque>

#include <assent/sim/disk.h>

namespace assent::sim {
namespace {

class CopiedRows final : public wal::Cursor {
 public:
  explicit CopiedRows(const Storage& storage) : rows_{storage.rows} {}

  std::optional<Row> next() override {
    if (rows_.empty()) return std::nullopt;
    const auto row = rows_.extract(rows_.begin());
    return Row{row.key(), row.mapped()};
  }

 private:
  decltype(Storage::rows) rows_;
};

class SimulatedDisk final : public wal::Disk {
 public:
  SimulatedDisk(World& world, Machine& machine, Storage& storage)
      : world_{world}, machine_{machine}, storage_{storage} {}
  SimulatedDisk(const SimulatedDisk&) = delete;
  SimulatedDisk& operator=(const SimulatedDisk&) = delete;

  ~SimulatedDisk() override {
    storage_.is_syncing = false;
    if (unsynced_ != nullptr && storage_.keeps_unsynced) apply();
    if (!before_lies_.empty()) storage_.rows = std::move(before_lies_.front());
  }

  void write(const wal::Changes& changes, Task done) override {
    unsynced_ = &changes;
    storage_.is_syncing = true;
    machine_.schedule(world_.now() + world_.about(storage_.sync_time),
                      lifetime_.guard([this, done = std::move(done)]() mutable {
                        apply();
                        ++storage_.syncs;
                        storage_.is_syncing = false;
                        done();
                      }));
  }

  std::optional<std::string> get(std::string_view key) const override {
    const auto found = storage_.rows.find(key);
    if (found == storage_.rows.end()) return std::nullopt;
    return found->second;
  }

  void scan(std::string_view start, std::string_view stop, wal::Visitor visit) const override {
    auto row = storage_.rows.lower_bound(start);
    while (row != storage_.rows.end() && row->first < stop && visit(row->first, row->second)) ++row;
  }

  std::unique_ptr<wal::Cursor> snapshot() const override {
    return std::make_unique<CopiedRows>(storage_);
  }

 private:
  void apply() {
    constexpr std::size_t most_lies = 8;
    if (storage_.lies_about_syncs) before_lies_.push_back(storage_.rows);
    if (before_lies_.size() > most_lies) before_lies_.pop_front();

    for (const auto& [key, value] : *std::exchange(unsynced_, nullptr)) {
      if (value) {
        storage_.rows[key] = *value;
      } else {
        storage_.rows.erase(key);
      }
    }
  }

  World& world_;
  Machine& machine_;
  Storage& storage_;
  const wal::Changes* unsynced_ = nullptr;
  std::deque<decltype(Storage::rows)> before_lies_;
  io::Lifetime lifetime_;
};

}  // namespace

std::size_t Storage::bytes_under(std::string_view prefix) const {
  std::size_t bytes = 0;
  for (auto row = rows.lower_bound(prefix); row != rows.end() && row->first.starts_with(prefix);
       ++row) {
    bytes += row->first.size() + row->second.size();
  }
  return bytes;
}

std::unique_ptr<wal::Disk> open_disk(World& world, Machine& machine, Storage& storage) {
  return std::make_unique<SimulatedDisk>(world, machine, storage);
}

}  // namespace assent::sim
