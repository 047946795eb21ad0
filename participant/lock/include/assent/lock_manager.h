#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/intrusive/list.hpp>

#include <assent/locks.h>
#include <assent/types.h>

namespace assent {

namespace locking {
struct Claim;
class Table;
}  // namespace locking

/// How long a lock is kept.
enum class Hold : std::uint8_t {
  to_the_end,
  /// Only while the callback that hears of it runs.
  briefly,
};

struct LockTerms {
  static constexpr Instant no_wait = Instant::min();

  Hold hold = Hold::to_the_end;
  /// When a wait fails, by the clock that is given to `LockManager::expire`.
  std::optional<Instant> deadline;
};

/// An owner with many locks has them replaced by a range that spans them, which bounds its memory.
struct Escalation {
  /// From this many locks, if the range is free.
  std::size_t if_free = 5'000;
  /// From this many, even if that means waiting for it.
  std::size_t at_any_cost = 80'000;

  static Escalation never() { return {SIZE_MAX / 2, SIZE_MAX / 2}; }
};

/// Grants locks first come, first served, and breaks a deadlock among them as soon as it forms.
///
/// It has no thread, clock or mutex: one thread calls it, and a wait is a callback that has not
/// been called yet. Callbacks run one at a time, and may call the manager.
class LockManager {
 public:
  class Owner;

  /// `place` says where these locks are, in messages.
  explicit LockManager(std::string place, const Escalation& escalation = {});
  LockManager(const LockManager&) = delete;
  LockManager& operator=(const LockManager&) = delete;
  ~LockManager();

  /// Calls `done` when the lock is granted; or with a failure if the deadline passes, the owner is
  /// a deadlock's victim, or it is released first. One owner's requests are served in order.
  void lock(Owner& owner, Lock lock, const LockTerms& terms, Callback<> done);

  /// Takes a lock to the end if that needs no wait. It is the quick way to take a free one, and the
  /// way to skip what is locked. It also fails if the owner is at `Escalation::at_any_cost`.
  bool try_lock(Owner& owner, std::string_view key, LockMode mode);
  bool try_lock(Owner& owner, const Lock& lock);

  /// The same for a lock that the owner had before a restart. It never escalates, since the range
  /// might cover a lock that has yet to be restored.
  bool restore(Owner& owner, const Lock& lock);

  /// Frees the owner's locks, and fails its waiting requests with `why`.
  void release(Owner& owner, const Failure& why = {});

  /// Stops calling back, so that owners can be destroyed in any order.
  void shut_down() { is_shut_down_ = true; }

  /// The transactions that hold a lock in conflict with this one.
  std::set<TxId> holders_against(const Lock& lock);

  /// How many keys and ranges are locked or awaited.
  std::size_t size() const;

  // For whoever keeps the time

  /// `hook` is called whenever a request starts to wait. It must not call back for locks.
  void on_wait(Task hook) { on_wait_ = std::move(hook); }
  std::optional<Instant> next_deadline() const;
  void expire(Instant now);

  // For a detector of deadlocks that span managers

  /// Of the wait that began last, if any is going on.
  std::optional<Ticket> latest_wait() const;

  /// The waits up to `last`, nearest the front of their lines first, until they name
  /// `most_blockers`.
  std::vector<LockWait> waits(Ticket last, std::size_t most_blockers);

  /// These do nothing if that wait is over.
  void refuse(Ticket wait, Failure why);
  void let_ahead(Ticket wait);

 private:
  struct Request {
    Lock lock;
    LockTerms terms;
    Callback<> done;
    bool has_entered = false;
    locking::Claim* claim = nullptr;
    std::optional<Ticket> wait;
    std::optional<Failure> refusal;
  };
  using Hook =
      boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

  void run();
  void advance(Owner& owner);
  void begin_wait(Owner& owner, Request& request);
  void end_wait(Request& request);
  void complete(Owner& owner);
  void refuse(Owner& owner, Failure why);
  Owner* waiter_with(Ticket wait) const;
  Failure not_available(const Lock& lock) const;
  void break_cycles(Owner& waiter);
  bool make_room(Owner& owner);
  void escalate_if_free(Owner& owner);
  void escalate_first(Owner& owner);

  std::string place_;
  Escalation escalation_;
  std::unique_ptr<locking::Table> table_;
  /// Owners whose first request can make progress.
  boost::intrusive::list<Hook, boost::intrusive::constant_time_size<false>> ready_;
  std::map<Ticket, Owner*> waiters_;
  std::set<std::pair<Instant, Ticket>> deadlines_;
  Task on_wait_ = [] {};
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
      : manager_{manager}, tx_{tx}, born_{born}, escalates_at_{manager.escalation_.if_free} {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() { manager_.release(*this); }

  const TxId& tx() const { return tx_; }
  std::chrono::microseconds born() const { return born_; }
  bool is_waiting() const { return !requests_.empty(); }
  bool holds_any() const { return !held_.empty(); }
  std::vector<Lock> held() const;

 private:
  friend class LockManager;
  friend class locking::Table;

  LockManager& manager_;
  TxId tx_;
  std::chrono::microseconds born_;
  std::size_t escalates_at_;
  std::vector<locking::Claim*> held_;
  locking::Claim* awaited_ = nullptr;
  std::list<Request> requests_;
};

}  // namespace assent
