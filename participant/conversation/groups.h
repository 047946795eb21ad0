#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include <absl/container/node_hash_map.h>
#include <boost/intrusive/list.hpp>

#include <assent/host/branch.h>
#include <assent/limits.h>

#include "shelf.h"

namespace assent::conversation {

/// A dialog's end that has messages. They sort in the order that they are served.
struct Inbox {
  int rank = 0;
  Time waiting_since{};
  DialogId dialog = DialogId::none;

  static Inbox of(DialogId end, DialogRow& row) {
    return {-row.priority, row.at(end).waiting_since, end};
  }
  friend auto operator<=>(const Inbox&, const Inbox&) = default;
};

/// What is known of a group's id, whether or not any dialog has it.
struct Group : boost::intrusive::list_base_hook<> {
  using List = boost::intrusive::list<Group>;

  struct Failures {
    std::int32_t count = 0;
    std::string reason;
    /// Whose message came first in the batch that last failed.
    DialogId suspect = DialogId::none;
    /// How many of them were its receiver's death.
    std::int32_t deaths = 0;
    BOOST_DESCRIBE_CLASS(Failures, (), (count, reason, suspect, deaths), (), ())
  };

  /// Most groups have one end, and a row is much cheaper to read than a range. So one end is here,
  /// and only the others have keys of their own.
  struct Roll {
    DialogId first = DialogId::none;
    bool has_others = false;
    BOOST_DESCRIBE_CLASS(Roll, (), (first, has_others), (), ())
  };

  /// What its holder has done to it.
  struct Pending {
    bool is_served = false;
    bool reserves = false;
    /// Begun in it, or moved to it.
    std::int64_t dialogs = 0;
    /// Where its new state is in the plan.
    std::optional<std::size_t> stated;
  };

  Group(Queue& queue, std::string id) : queue{queue}, id{std::move(id)} {}

  /// Also the name of its lock.
  static std::string name_of(const Queue& queue, std::string_view id) {
    return (queue.name + '/').append(id);
  }
  std::string name() const { return name_of(queue, id); }

  bool is_parked() const { return failures.count >= limits::failures_in_a_row; }

  /// Zero unless it has something to be received.
  int priority() const { return inboxes.empty() || is_parked() ? 0 : -inboxes.begin()->rank; }

  Queue& queue;
  std::string id;
  std::int64_t dialogs = 0;
  std::set<Inbox> inboxes;
  Failures failures;
  DialogId last_served = DialogId::none;
  /// Who has its lock.
  host::Branch* holder = nullptr;
  Pending pending;

  /// These are for `Groups`. The first is the priority under which the log lists it as ready.
  int marked = 0;
  List* list = nullptr;
  Roll roll;
  /// A copy, if the state is small and has been read or written.
  std::optional<StateRow> known_state;
  std::optional<SessionId> reserved_for;
  Instant reserved_until;
};

/// The groups that are in use, and whose turn it is.
///
/// Each queue has a line for each priority, of the groups that are ready and not locked. Only the
/// front of a long line is in memory. The rest is a range of marks in the log, which is read
/// through in order of id, so memory is bounded and every group still gets its turn.
///
/// A receiver that dies takes all its groups with it, and only one may be to blame. So those that
/// have seen two deaths are suspects, and while one is locked, its queue offers no other.
class Groups {
 public:
  Groups(io::Loop& loop, Shelf& shelf);

  /// `hook` hears when a group has changed. It must not call back.
  void on_change(std::function<void(Group&)> hook) { hook_ = std::move(hook); }

  /// It stays where it is until the loop's next turn, and for as long as it has a holder.
  Group& get(Queue& queue, const std::string& id);

  Group* find_in_memory(const Queue& queue, std::string_view id);

  /// With an id that none has had.
  Group& make(Queue& queue);
  static bool is_made_up(std::string_view id) { return id.starts_with("auto-"); }

  /// The first in the most urgent line, or null.
  Group* next(Queue& queue);

  void add_member(Group& group, DialogId end);
  void remove_member(Group& group, DialogId end);

  /// To follow any change to its inboxes, dialogs or holder.
  void update(Group& group);

  void set_failures(Group& group, Group::Failures failures);

  /// As it has been committed.
  StateRow state(Group& group);
  void set_state(Group& group, StateRow state);

  /// Keeps a group out of line for a while, so that a receiver whose transaction has aborted can be
  /// the next to lock it. It does nothing unless the session is between `expect` and `forget`.
  void reserve(Group& group, SessionId session);
  /// `hook` hears of a reservation that its session has let run out.
  void on_lapse(std::function<void(Group&)> hook) { on_lapse_ = std::move(hook); }
  void expect(SessionId session) { sessions_.insert(session); }
  void forget(SessionId session);

 private:
  /// Of keys, with `stop` excluded.
  struct Range {
    std::string start;
    std::string stop;
  };

  struct Line {
    Group::List front;
    /// What is being read through, and what has been left out of memory since that began.
    std::optional<Range> current;
    std::optional<Range> later;
    /// New marks may keep landing ahead, so a reading ends after as many as there can have been.
    std::int64_t marks_left = 0;

    void leave_for_later(const Range& range);
  };
  using Lines = std::array<Line, limits::priority>;

  struct Suspects {
    Group* on_trial = nullptr;
    Group::List waiting;
  };

  Group* first_in(Line& waiting);
  void note_trial(Group& group);
  Line& line(Queue& queue, int priority);
  static std::string mark_of(const Group& group, int priority);
  void set_mark(Group& group, int priority);
  void move(Group& group, Group::List* list);
  void load(Group& group);
  std::vector<DialogId> members_of(Group& group);
  void refill(Queue& queue, int priority);
  void evict();
  void end_reservations();

  io::Loop& loop_;
  Shelf& shelf_;
  std::function<void(Group&)> hook_ = [](Group&) {};
  std::function<void(Group&)> on_lapse_;
  absl::node_hash_map<std::string, Group> groups_;
  std::map<const Queue*, Lines> lines_;
  std::map<const Queue*, Suspects> suspects_;
  /// Those that are neither in line nor locked, the longest unused first.
  Group::List idle_;
  io::Timer eviction_;
  std::set<SessionId> sessions_;
  Group::List reserved_;
  io::Timer reservation_check_;
};

}  // namespace assent::conversation
