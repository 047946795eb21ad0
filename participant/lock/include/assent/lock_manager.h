#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <boost/intrusive/list.hpp>

#include <assent/ids.h>
#include <assent/result.h>

namespace assent {

/// In order of strength. `update` is for a reader that means to write: it admits `shared` holders,
/// but no second `update`, so two such readers queue where they would otherwise deadlock.
enum class LockMode : std::uint8_t { shared, update, exclusive };
BOOST_DESCRIBE_ENUM(LockMode, shared, update, exclusive)

/// One key, or every key of a range whether it exists or not.
struct Lock {
  std::string key;
  LockMode mode = LockMode::exclusive;
  /// If present, the lock is on [key, stop). Empty means no end.
  std::optional<std::string> stop;

  friend bool operator==(const Lock&, const Lock&) = default;
};
BOOST_DESCRIBE_STRUCT(Lock, (), (key, mode, stop))

/// Such as `an exclusive lock on "alice"`.
std::string to_string(const Lock& lock);

namespace lock {
struct Claim;
class Table;
}  // namespace lock

/// Grants locks first come, first served, and breaks a deadlock as soon as it forms.
///
/// It has no thread, clock or mutex: one thread calls it, and waiting is a callback that has not
/// been called yet. Callbacks run one at a time, and may call the manager.
class LockManager {
 public:
  class Owner;

  enum class Hold : std::uint8_t {
    to_the_end,
    /// Only while the callback runs.
    briefly,
  };

  /// `place` says where these locks are, in the description of a deadlock.
  explicit LockManager(std::string place);
  LockManager(const LockManager&) = delete;
  LockManager& operator=(const LockManager&) = delete;
  ~LockManager();

  /// Calls `done` when the lock is granted, or with a failure if the owner is a deadlock's victim
  /// or is released first. One owner's requests are served in order.
  void lock(Owner& owner, Lock lock, Hold hold, Callback<> done);

  /// Takes a lock to the end if that needs no wait.
  bool try_lock(Owner& owner, std::string_view key, LockMode mode);
  bool try_lock(Owner& owner, const Lock& lock);

  /// Frees the owner's locks, and fails its waiting requests with `why`.
  void release(Owner& owner, const Failure& why = {});

  /// Stops calling back, so that owners can be destroyed in any order.
  void shut_down() { is_shut_down_ = true; }

  /// How many keys and ranges are locked or awaited.
  std::size_t size() const;

 private:
  struct Request {
    Lock lock;
    Hold hold = Hold::to_the_end;
    Callback<> done;
    /// Null until the request has reached the table.
    lock::Claim* claim = nullptr;
    std::optional<Failure> refusal;
  };
  using Hook =
      boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

  void run();
  void advance(Owner& owner);
  void complete(Owner& owner);
  void refuse(Owner& owner, Failure why);
  void break_cycles(Owner& waiter);

  std::string place_;
  std::unique_ptr<lock::Table> table_;
  /// Owners whose first request can make progress.
  boost::intrusive::list<Hook, boost::intrusive::constant_time_size<false>> ready_;
  bool is_running_ = false;
  bool is_shut_down_ = false;
  /// The owner whose callback is running, unless it has been released since.
  Owner* calling_ = nullptr;
};

/// One transaction's locks. Destroying it releases them.
class LockManager::Owner : private Hook {
 public:
  /// Of the owners in a deadlock, the one that was `born` last is the victim.
  Owner(LockManager& manager, const TxId& tx, std::chrono::microseconds born = {})
      : manager_{manager}, tx_{tx}, born_{born} {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() { manager_.release(*this); }

  const TxId& tx() const { return tx_; }
  std::chrono::microseconds born() const { return born_; }
  bool is_waiting() const { return !requests_.empty(); }
  std::vector<Lock> held() const;

 private:
  friend class LockManager;
  friend class lock::Table;

  LockManager& manager_;
  TxId tx_;
  std::chrono::microseconds born_;
  std::vector<lock::Claim*> held_;
  lock::Claim* awaited_ = nullptr;
  std::list<Request> requests_;
};

}  // namespace assent
