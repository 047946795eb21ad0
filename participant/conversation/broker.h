#pragma once

#include <string>
#include <vector>

#include "groups.h"
#include "plan.h"

namespace assent::conversation {

/// Every change to dialogs and their messages: those that have committed, those that time brings,
/// and an operator's. It takes no lock, so nothing that arrives ever waits for one.
class Broker {
 public:
  Broker(io::Loop& loop, Shelf& shelf, Groups& groups);

  void apply(Plan plan);

  /// `hook` hears when a group's state has changed, or it has been parked. It must not call back.
  void on_news(std::function<void(const Group&)> hook) { on_news_ = std::move(hook); }

  void note_failure(Queue& queue, const std::string& group, std::string_view reason);
  void note_death(Group& group);
  Result<> unpark(Queue& queue, const std::string& group, Discard discard);
  std::vector<ParkedGroup> parked(Queue& queue, const std::string& after);
  Result<rpc::HalfEnded> half_ended(Queue& queue, Duration older_than, const std::string& resume);

 private:
  /// Each is a letter in an alarm's key.
  enum class Alarm : char { lifetime = 'l', state = 's', timer = 't' };

  void begin(Plan::Begun begun);
  void move(const Plan::Moved& moved);
  void set_timer(const Plan::Timed& timed);
  void end(Plan::Ended ended);
  std::int64_t last_received(DialogId id, const End& end);
  void deliver(DialogId to, MessageRow message);
  void count_failure(Group& group, std::string_view reason);
  void consume(DialogId from, std::int64_t up_to, Shelf::Erasure erasure);
  Group& group_of(DialogId id);
  void join(DialogId id, Group& group);
  void leave(DialogId id, Group& group);
  void set_half_ended(DialogId id, std::optional<Time> time);
  void set_alarm(DialogId id, Alarm kind, std::optional<Duration> delay);
  void set_state(Group& group, std::optional<std::string> state, std::optional<Duration> lifetime);
  void reset_alarm(Queue& queue, std::optional<Time>& time, std::optional<Duration> delay,
                   Alarm kind, std::string_view subject);
  void ring_alarms();
  void ring(Alarm kind, std::string_view subject);
  void expire(DialogId initiator);
  void tell_expired(DialogId id);

  Shelf& shelf_;
  Groups& groups_;
  std::function<void(const Group&)> on_news_ = [](const Group&) {};
  /// No alarm is set for an earlier time than this.
  Time rung_until_{};
  Time next_ring_ = Time::max();
  io::Timer ring_;
};

}  // namespace assent::conversation
