#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <assent/host/host.h>
#include <assent/wal/log.h>

namespace assent::store {

/// A store's rows, as each transaction sees them, and their part in the commit protocol. A branch's
/// writes stay in memory until it prepares. Taking the locks is the caller's job.
class Table final : public host::Backend {
 public:
  enum class Logging : std::uint8_t {
    own_log,
    /// The decision comes later in the same log, so one sync serves for both it and the vote.
    coordinators_log,
  };

  struct Settings {
    Logging logging = Logging::own_log;
    std::size_t max_open = limits::open_transactions;
    /// It takes the place of a store of the same name whose data is gone.
    bool replaces = false;
  };

  Table(wal::Log& log, const std::string& name, const Settings& settings);

  std::optional<std::string> read(const host::Branch& branch, std::string_view key) const;

  /// An empty `stop` is no bound.
  void scan(const host::Branch& branch, std::string_view start, std::string_view stop,
            wal::Visitor visit) const;

  /// An absent value deletes the key.
  Result<> write(host::Branch& branch, std::string_view key, std::optional<std::string> value);

  /// Makes the branch vote yes, and so keep its locks to the end, even if it writes nothing.
  static void keep_to_the_end(host::Branch& branch) { open_draft(branch); }

  Traits traits() const override;
  void recover(host::Host& host) override;
  void prepare(host::Branch& branch) override;
  void commit(host::Branch& branch) override;
  void abort(host::Branch& branch) override;
  void commit_one_phase(host::Branch& branch) override;
  void forget(host::Branch& branch) override;
  void remember_forced(const Forced& forced, Callback<> done) override;
  void forget_forced(const TxId& tx, Callback<> done) override;

 private:
  struct Draft;

  static Draft* draft_of(const host::Branch& branch);
  static Draft& open_draft(host::Branch& branch);
  std::string full_key(std::string_view key) const;
  std::string forced_prefix() const { return 'f' + prefix_.substr(1); }
  void apply(Draft& draft);

  wal::Log& log_;
  /// Starts each of this store's keys, and is the topic of its records.
  std::string prefix_;
  Settings settings_;
  bool guards_others_;
  host::Host* host_ = nullptr;
  std::size_t uncommitted_bytes_ = 0;
};

}  // namespace assent::store
