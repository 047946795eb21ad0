#include <assent/store/table.h>
#include <assent/wal/stored.h>

namespace assent::store {
namespace {

using host::Branch;

/// What a write costs beyond its bytes, so that many tiny ones are bounded too.
constexpr std::size_t write_overhead = 128;

struct Write {
  std::string key;
  std::optional<std::string> value;
};
BOOST_DESCRIBE_STRUCT(Write, (), (key, value))

/// A prepared branch; or, with nothing else in it, the memory of a one-phase commit.
struct BranchRecord {
  TxId tx;
  bool is_committed = false;
  std::vector<Write> writes;
  /// Those that the writes do not imply.
  std::vector<Lock> locks;
};
BOOST_DESCRIBE_STRUCT(BranchRecord, (), (tx, is_committed, writes, locks))

std::size_t cost_of(std::string_view key, const std::optional<std::string>& value) {
  return key.size() + (value ? value->size() : 0) + write_overhead;
}

}  // namespace

struct Table::Draft final : host::Workspace {
  wal::Changes writes;
  std::size_t bytes = 0;
  std::optional<wal::RecordId> record;
};

Table::Table(wal::Log& log, const std::string& name, const Settings& settings)
    : log_{log},
      prefix_{"s" + name + "/"},
      settings_{settings},
      guards_others_{name == rpc::named_locks} {}

std::optional<std::string> Table::read(const Branch& branch, std::string_view key) const {
  const std::string full = full_key(key);
  if (const Draft* const draft = draft_of(branch)) {
    if (const auto own = draft->writes.find(full); own != draft->writes.end()) return own->second;
  }
  return log_.get(full);
}

void Table::scan(const Branch& branch, std::string_view start, std::string_view stop,
                 wal::Visitor visit) const {
  const std::string from = full_key(start);
  std::string to = full_key(stop);
  if (stop.empty()) ++to.back();
  if (from >= to) return;

  const auto scan_committed = [&](wal::Visitor next) { log_.scan(from, to, next); };
  const auto visit_row = [&](std::string_view key, std::string_view value) {
    return visit(key.substr(prefix_.size()), value);
  };
  const Draft* const draft = draft_of(branch);
  if (draft == nullptr) return scan_committed(visit_row);
  wal::scan_through(draft->writes, from, to, scan_committed, visit_row);
}

Result<> Table::write(Branch& branch, std::string_view key, std::optional<std::string> value) {
  Draft& draft = open_draft(branch);
  const auto [entry, is_new] = draft.writes.try_emplace(full_key(key));
  const std::size_t before = is_new ? 0 : cost_of(key, entry->second);
  const std::size_t after = cost_of(key, value);
  entry->second = std::move(value);
  draft.bytes = draft.bytes + after - before;
  uncommitted_bytes_ = uncommitted_bytes_ + after - before;

  if (draft.bytes > limits::transaction_bytes) {
    return fail(ErrorKind::invalid,
                "its writes to one store are over the limit of {} MiB; split it",
                limits::transaction_bytes / limits::mib);
  }
  if (uncommitted_bytes_ > log_.most_uncommitted_bytes()) {
    return fail(ErrorKind::overloaded, "a store is at its limit of {} MiB of uncommitted writes",
                log_.most_uncommitted_bytes() / limits::mib);
  }
  return {};
}

host::Backend::Traits Table::traits() const {
  // One on the coordinator's log cannot be parted from it.
  const bool has_own_log = settings_.logging == Logging::own_log;
  return {.identity = has_own_log ? static_cast<std::int64_t>(log_.identity()) : 0,
          .replaces = settings_.replaces,
          .hides_gap = true,
          .one_phase = has_own_log,
          .is_sealed = true,
          .levels = {all_levels.begin(), all_levels.end()},
          .commits_last = guards_others_};
}

void Table::recover(host::Host& host) {
  host_ = &host;
  for (const wal::Record& stored : log_.take_recovered(prefix_)) {
    auto record = wal::read_stored<BranchRecord>(stored.body);
    Branch& branch = host.restore(
        record.tx, record.is_committed ? Branch::State::decided : Branch::State::prepared);
    open_draft(branch).record = stored.id;

    for (Write& write : record.writes) {
      record.locks.push_back({write.key, LockMode::exclusive});
      // It was within the limits once, and is promised now.
      std::ignore = this->write(branch, write.key, std::move(write.value));
    }
    for (const Lock& lock : record.locks) {
      wal::check_stored(host.locks().restore(branch.locks, lock),
                        "two prepared transactions conflict");
    }
  }
  std::vector<Forced> all_forced;
  log_.scan(forced_prefix(), forced_prefix() + '\xff',
            [&](std::string_view, std::string_view value) {
              all_forced.push_back(wal::read_stored<Forced>(value));
              return true;
            });
  for (const Forced& forced : all_forced) host.restore_forced(forced);
}

void Table::prepare(Branch& branch) {
  Draft* const draft = draft_of(branch);
  if (draft == nullptr)
    return log_.confirm([this, &branch] { host_->on_vote(branch, Vote::read_only); });

  BranchRecord record{.tx = branch.tx(), .locks = branch.locks.held()};
  std::erase_if(record.locks, [&](const Lock& lock) {
    return !lock.stop && draft->writes.contains(full_key(lock.key));
  });
  record.writes.reserve(draft->writes.size());
  for (const auto& [key, value] : draft->writes)
    record.writes.push_back({key.substr(prefix_.size()), value});
  draft->record = log_.append(prefix_, rpc::encode(record));

  if (settings_.logging == Logging::coordinators_log) return host_->on_vote(branch, Vote::yes);
  log_.force([this, &branch] { host_->on_vote(branch, Vote::yes); });
}

void Table::commit(Branch& branch) {
  Draft& draft = open_draft(branch);
  apply(draft);
  log_.release(draft.record.value());
  log_.when_durable([this, &branch] { host_->on_finished(branch); });
  // No need to hold the locks for that sync. If a crash undoes these writes, it undoes all that
  // followed them too, and the prepared record and the coordinator's decision bring them back.
  host_->locks().release(branch.locks);
}

void Table::abort(Branch& branch) {
  if (const Draft* const draft = draft_of(branch)) {
    uncommitted_bytes_ -= draft->bytes;
    // Not forced: if the record comes back, the coordinator says abort again.
    if (draft->record) log_.release(*draft->record);
  }
  host_->on_finished(branch);
}

void Table::commit_one_phase(Branch& branch) {
  Draft* const draft = draft_of(branch);
  if (draft == nullptr) return host_->on_vote(branch, Vote::read_only);
  apply(*draft);
  draft->record = log_.append(prefix_, rpc::encode(BranchRecord{branch.tx(), true}));
  log_.force([this, &branch] { host_->on_vote(branch, Vote::yes); });
}

void Table::forget(Branch& branch) {
  log_.release(open_draft(branch).record.value());
}

void Table::remember_forced(const Forced& forced, Callback<> done) {
  log_.put(forced_prefix() + to_string(forced.tx), rpc::encode(forced));
  log_.force_and_answer({}, std::move(done));
}

void Table::forget_forced(const TxId& tx, Callback<> done) {
  log_.erase(forced_prefix() + to_string(tx));
  log_.force_and_answer({}, std::move(done));
}

Table::Draft* Table::draft_of(const Branch& branch) {
  return static_cast<Draft*>(branch.workspace.get());
}

Table::Draft& Table::open_draft(Branch& branch) {
  if (!branch.workspace) branch.workspace = std::make_unique<Draft>();
  return *draft_of(branch);
}

std::string Table::full_key(std::string_view key) const {
  std::string full;
  full.reserve(prefix_.size() + key.size());
  return std::move(full.append(prefix_).append(key));
}

void Table::apply(Draft& draft) {
  uncommitted_bytes_ -= std::exchange(draft.bytes, 0);
  log_.apply(std::exchange(draft.writes, {}));
}

}  // namespace assent::store
