#pragma once

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include <assent/result.h>

namespace assent::io {

/// Tasks on their way from any thread to one thread, the owner, which takes them in batches.
class Inbox {
 public:
  /// Calls `wake` if the owner has gone to sleep.
  template <class Wake>
  void add(Task task, Wake wake) {
    const std::lock_guard lock{mutex_};
    waiting_.push_back(std::move(task));
    has_waiting_.store(true, std::memory_order_relaxed);
    // Under the lock, since the task may be the one that lets the owner be destroyed.
    if (std::exchange(asleep_, false)) wake();
  }

  // The rest is for the owner.

  bool has_tasks() const {
    return next_ < taken_.size() || has_waiting_.load(std::memory_order_relaxed);
  }

  /// Notice that the owner, which has no tasks, means to sleep. It must not if this returns false.
  bool may_sleep() {
    const std::lock_guard lock{mutex_};
    asleep_ = waiting_.empty();
    return asleep_;
  }

  void run(std::size_t most_tasks) {
    if (next_ == taken_.size()) {
      taken_.clear();
      next_ = 0;
      const std::lock_guard lock{mutex_};
      asleep_ = false;
      has_waiting_.store(false, std::memory_order_relaxed);
      taken_.swap(waiting_);
    }
    const std::size_t end = std::min(taken_.size(), next_ + most_tasks);
    while (next_ < end) std::exchange(taken_[next_++], nullptr)();
  }

 private:
  std::mutex mutex_;
  std::vector<Task> waiting_;
  bool asleep_ = false;
  std::atomic<bool> has_waiting_ = false;
  std::vector<Task> taken_;
  std::size_t next_ = 0;
};

}  // namespace assent::io
