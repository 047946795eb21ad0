#pragma once

#include <optional>

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include <assent/result.h>
#include <assent/types.h>

namespace assent::io {

class Loop;

/// Runs a task at a time. Setting it allocates nothing, and destroying it cancels it. The task may
/// destroy the timer as its last act.
class Timer {
 public:
  Timer(Loop& loop, Task task) : loop_{loop}, task_{std::move(task)} {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() = default;

  void at(Instant when);
  void after(Duration delay);

  /// Runs the task once the loop has handled all the input that is ready now. Work that is sent on
  /// from here goes in batches as large as the load, and never waits for a batch to fill.
  void soon();

  void cancel();
  bool is_set() const { return by_time_.is_linked() || by_turn_.is_linked(); }

 private:
  friend class Agenda;
  using Unlinks = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;

  Loop& loop_;
  Task task_;
  Instant when_;
  boost::intrusive::set_member_hook<Unlinks> by_time_;
  boost::intrusive::list_member_hook<Unlinks> by_turn_;
};

/// The timers that are set on one loop.
class Agenda {
 public:
  /// Runs what is due, and what that makes due, in the order that it was set.
  void run(Instant now);

  /// When `run` will next have something to do.
  std::optional<Instant> next() const;

 private:
  friend class Timer;

  struct Earlier {
    bool operator()(const Timer& a, const Timer& b) const { return a.when_ < b.when_; }
  };
  template <auto hook, class Hook>
  using Through = boost::intrusive::member_hook<Timer, Hook, hook>;
  using Uncounted = boost::intrusive::constant_time_size<false>;

  boost::intrusive::multiset<Timer, Through<&Timer::by_time_, decltype(Timer::by_time_)>, Uncounted,
                             boost::intrusive::compare<Earlier>>
      later_;
  boost::intrusive::list<Timer, Through<&Timer::by_turn_, decltype(Timer::by_turn_)>, Uncounted>
      soon_;
};

}  // namespace assent::io
