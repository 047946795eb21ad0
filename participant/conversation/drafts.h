#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <boost/intrusive/list.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <assent/host/host.h>

#include "broker.h"

namespace assent::conversation {

/// One transaction's work on conversations, and its view of them.
struct Draft final
    : host::Workspace,
      boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
  /// What it has done to one end.
  struct Touched {
    std::optional<std::size_t> begun;
    std::optional<std::size_t> received;
    std::optional<std::size_t> timed;
    std::optional<Plan::Locked> moved_to;
    bool is_ended = false;
  };

  static Draft& of(host::Branch& branch);

  Plan plan;
  std::map<DialogId, Touched> ends;
  absl::InlinedVector<Group*, 2> held;
  /// Those of them that may have messages that it has not received.
  absl::InlinedVector<Group*, 2> unread;
  /// The queues in which its commit may make something ready.
  absl::InlinedVector<const Queue*, 2> queues;
  /// It has received from a queue that is over half full.
  bool is_relieving = false;
  std::size_t bytes = 0;
  /// Numbers prepared drafts, in order.
  std::uint64_t turn = 0;
  std::optional<wal::RecordId> record;
};

/// The drafts' part in the commit protocol. A commit is applied only after those of all resources
/// with no locks of their own, so whoever receives a message can see the rest of its transaction.
class Drafts final : public host::Backend {
 public:
  Drafts(Shelf& shelf, Groups& groups, Broker& broker)
      : shelf_{shelf}, groups_{groups}, broker_{broker} {}

  /// `hook` is called as a branch stops working. It returns whether a request of the branch's was
  /// still waiting, which it must then fail.
  void on_stop(std::function<bool(host::Branch&)> hook) { on_stop_ = std::move(hook); }

  /// Once the branch has the group's lock.
  void hold(host::Branch& branch, Group& group);

  /// These count against limits, and fail if those are reached.
  Result<> charge(Draft& draft, std::size_t bytes);
  Result<> add(Draft& draft, Plan::Sent sent);
  void add(Draft& draft, Plan::Begun begun);

  /// The group of a dialog that a transaction has begun, and not finished with.
  const Plan::Locked* uncommitted(DialogId dialog) const;

  /// Whether any that had been prepared by `turn` may still add to a queue.
  std::uint64_t turn() const { return last_turn_; }
  bool is_committing(const Queue& queue, std::uint64_t turn) const;

  Traits traits() const override;
  void recover(host::Host& host) override;
  void prepare(host::Branch& branch) override;
  void commit(host::Branch& branch) override;
  void abort(host::Branch& branch) override;

 private:
  void promise(Draft& draft, const Plan::Sent& sent, int sign);
  void note_prepared(Draft& draft, wal::RecordId record);
  void withdraw(Draft& draft);
  void let_go(host::Branch& branch);

  Shelf& shelf_;
  Groups& groups_;
  Broker& broker_;
  host::Host* host_ = nullptr;
  std::function<bool(host::Branch&)> on_stop_;
  boost::unordered_flat_map<DialogId, Plan::Locked> uncommitted_;
  boost::intrusive::list<Draft, boost::intrusive::constant_time_size<false>> prepared_;
  std::uint64_t last_turn_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace assent::conversation
