#include <atomic>
#include <mutex>
#include <thread>

#include <assent/admin.h>
#include <assent/store.h>

#include "workload.h"

namespace assent::chaos {
namespace {

using namespace std::chrono_literals;

constexpr ScopeOptions persistently{.timeout = 20s, .retries = 100, .retry_delay = 20ms};
constexpr unsigned accounts = 50;
constexpr int scopes_per_key = 6;
constexpr unsigned keys_in_use = 8;
constexpr int scan_width = 3;

/// Random atomic scopes on the stores.
class StoreWorkload final : public Workload {
 public:
  enum class Kind : std::uint8_t {
    /// Transfers, each of which leaves a receipt in both stores; and audits of the total.
    bank,
    append,
  };

  StoreWorkload(Client& client, Kind kind) : client_{client}, kind_{kind} {}

  bool run_scope(std::minstd_rand& random) override;
  check::History& history() override { return history_; }
  std::vector<check::Violation> judge() override;

 private:
  struct Run {
    Transaction& tx;
    check::Attempt& record;
    check::Number number;
    /// The same for each run of a scope.
    std::minstd_rand random;
  };

  /// The two kinds may share the stores.
  std::string prefix() const { return kind_ == Kind::bank ? "receipt" : "list"; }
  std::string list_key(int key) const { return fmt::format("{}/{:09}", prefix(), key); }

  void transfer_or_audit(Run& run);
  void read_and_append(Run& run);
  std::int64_t total(Transaction& tx) const;
  void read_final_state();
  void check_nothing_is_locked();

  Client& client_;
  Kind kind_;
  std::vector<Store> stores_{{client_, "east"}, {client_, "west"}, {client_, "main"}};
  std::atomic<int> scopes_ = 0;
  std::atomic<check::Tick> ticks_ = 0;

  std::mutex mutex_;
  check::History history_;
  std::vector<check::Violation> violations_;
};

bool StoreWorkload::run_scope(std::minstd_rand& random) {
  const int scope = ++scopes_;
  const auto seed = random();
  check::Attempt* last = nullptr;
  const auto body = [&](Transaction& tx) {
    std::unique_lock lock{mutex_};
    // It has aborted, unless it turns out to be the last.
    last = &history_.attempts.emplace_back(
        check::Attempt{.tx = tx.id(), .scope = scope, .told = Outcome::aborted, .began = ++ticks_});
    Run run{tx, *last, history_.attempts.size() - 1, std::minstd_rand{seed ^ 0x5bd1e995U}};
    lock.unlock();
    kind_ == Kind::bank ? transfer_or_audit(run) : read_and_append(run);
  };
  try {
    client_.atomically(body, persistently);
    last->told = Outcome::committed;
    last->ended = ++ticks_;
    return true;
  } catch (const OutcomeUnknown&) {
    last->told = Outcome::unknown;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid && error.kind() != ErrorKind::denied) return false;
    const std::lock_guard lock{mutex_};
    violations_.push_back(
        {check::Promise::liveness, fmt::format("a sound request was refused: {}", error.what())});
  }
  return false;
}

void StoreWorkload::transfer_or_audit(Run& run) {
  if (run.random() % 20 == 0) {
    run.tx.after_commit([this, sum = total(run.tx), tx = run.tx.id()] {
      const std::lock_guard lock{mutex_};
      if (sum != 0)
        violations_.push_back(
            {check::Promise::isolation, fmt::format("{} saw the books out by {}", tx, sum)});
    });
    return;
  }
  const auto amount = static_cast<std::int64_t>(run.random() % 100);
  const std::string receipt = list_key(static_cast<int>(run.number));
  for (const std::int64_t change : {-amount, amount}) {
    const Store& store = stores_[run.random() % stores_.size()];
    store.add(run.tx, fmt::format("account/{}", run.random() % accounts), change);
    store.put(run.tx, receipt, check::appended(std::nullopt, run.number));
    run.record.appends.insert(store.name() + '/' + receipt);
  }
}

void StoreWorkload::read_and_append(Run& run) {
  for (auto steps = 1 + run.random() % 4; steps > 0; --steps) {
    const Store& store = stores_[run.random() % stores_.size()];
    const int first =
        run.record.scope / scopes_per_key + static_cast<int>(run.random() % keys_in_use);
    const std::string key = list_key(first);
    const auto choice = run.random() % 4;
    if (choice == 0) {
      const Store::Rows rows = store.scan(run.tx, key, list_key(first + scan_width));
      for (int next = first; next < first + scan_width; ++next) {
        const auto row = std::ranges::find(rows, list_key(next), &Row::key);
        run.record.note_read(store.name() + '/' + list_key(next),
                             row == rows.end() ? "" : row->value, run.number);
      }
      continue;
    }
    const Store::Value value =
        choice == 3 ? store.get_for_update(run.tx, key) : store.get(run.tx, key);
    run.record.note_read(store.name() + '/' + key, value.value_or(""), run.number);
    if (choice >= 2 && run.record.appends.insert(store.name() + '/' + key).second) {
      store.put(run.tx, key, check::appended(value, run.number));
    }
  }
}

std::int64_t StoreWorkload::total(Transaction& tx) const {
  std::int64_t sum = 0;
  for (const Store& store : stores_) {
    for (const Row& row : store.scan(tx, "account/", "account0")) sum += std::stoll(row.value);
  }
  return sum;
}

std::vector<check::Violation> StoreWorkload::judge() {
  try {
    read_final_state();
    check_nothing_is_locked();
  } catch (const Error& error) {
    violations_.push_back({check::Promise::liveness,
                           fmt::format("the final state cannot be read: {}", error.what())});
    return violations_;
  }
  std::ranges::copy(check::judge(history_), std::back_inserter(violations_));
  return violations_;
}

/// Times out if any lock was left behind on a row. It aborts, and so changes nothing.
void StoreWorkload::check_nothing_is_locked() {
  Transaction tx = client_.begin({.timeout = std::chrono::minutes{10}, .lock_timeout = 30s});
  for (const Store& store : stores_) {
    for (const Row& row : store.scan(tx, "", "")) store.remove(tx, row.key);
  }
}

void StoreWorkload::read_final_state() {
  const auto read_all = [this](Transaction& tx) {
    for (const Store& store : stores_) {
      for (const Row& row : store.scan(tx, prefix() + '/', prefix() + '0'))
        history_.final_lists[store.name() + '/' + row.key] = check::parse_list(row.value);
    }
    return total(tx);
  };
  const std::int64_t sum =
      client_.atomically(read_all, {.timeout = 2min, .retries = 200, .retry_delay = 100ms});
  if (sum != 0)
    violations_.push_back({check::Promise::agreement, fmt::format("the books are out by {}", sum)});

  for (int wait = 0; wait < 400 && !Admin{client_}.transactions().empty(); ++wait)
    std::this_thread::sleep_for(50ms);
  for (const TxSummary& summary : Admin{client_}.transactions())
    history_.leftovers.push_back(fmt::format("{} is unfinished", summary.tx));
  for (check::Attempt& attempt : history_.attempts) attempt.looked_up = client_.outcome(attempt.tx);
}

}  // namespace

std::unique_ptr<Workload> make_store_workload(Client& client, const std::string& name) {
  return std::make_unique<StoreWorkload>(
      client, name == "bank" ? StoreWorkload::Kind::bank : StoreWorkload::Kind::append);
}

}  // namespace assent::chaos
