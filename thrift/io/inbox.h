#pragma once

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include <assent/result.h>

namespace assent::io {

/// Tasks on their way from any thread to one thread, which takes them in batches.
class Inbox {
 public:
  /// Calls `wake` if the owner has gone to sleep.
  template <class Wake>
  void add(Task task, Wake wake) {
    const std::lock_guard lock{mutex_};
    waiting_.push_back(std::move(task));
    has_tasks_.store(true, std::memory_order_relaxed);
    // Under the lock, since the task may be the one that lets the owner be destroyed.
    if (std::exchange(asleep_, false)) wake();
  }

  bool has_tasks() const { return has_tasks_.load(std::memory_order_relaxed); }

  /// The owner's notice that it means to sleep. It must not if this returns false.
  bool may_sleep() {
    const std::lock_guard lock{mutex_};
    asleep_ = waiting_.empty();
    return asleep_;
  }

  /// Runs the tasks that are waiting, on the owner's thread.
  void run() {
    {
      const std::lock_guard lock{mutex_};
      asleep_ = false;
      has_tasks_.store(false, std::memory_order_relaxed);
      running_.swap(waiting_);
    }
    for (Task& task : running_) std::exchange(task, nullptr)();
    running_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<Task> waiting_;
  bool asleep_ = false;
  std::atomic<bool> has_tasks_ = false;
  std::vector<Task> running_;
};

}  // namespace assent::io
