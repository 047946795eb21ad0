#pragma once

#include "receivers.h"

namespace assent::conversation {

/// What transactions ask of conversations. Each takes the locks of its groups, and adds to its
/// draft.
class Operations {
 public:
  Operations(Shelf& shelf, Groups& groups, Drafts& drafts, Receivers& receivers, host::Host& host)
      : shelf_{shelf}, groups_{groups}, drafts_{drafts}, receivers_{receivers}, host_{host} {}

  void run(host::Branch& branch, rpc::BeginDialog call, Callback<rpc::Begun> done);
  void run(host::Branch& branch, rpc::Send call, Callback<rpc::Accepted> done);
  void run(host::Branch& branch, rpc::Receive call, Callback<rpc::Delivery> done);
  void run(host::Branch& branch, rpc::NextGroup call, Callback<rpc::Delivery> done);
  void run(host::Branch& branch, rpc::EndDialog call, Callback<rpc::Accepted> done);
  void run(host::Branch& branch, rpc::MoveDialog call, Callback<rpc::Accepted> done);
  void run(host::Branch& branch, const rpc::SetTimer& call, Callback<rpc::Accepted> done);
  void run(host::Branch& branch, const rpc::GetState& call, Callback<rpc::Value> done);
  void run(host::Branch& branch, rpc::SetState call, Callback<rpc::Accepted> done);

 private:
  /// These yield a group that the branch has locked.
  void lock(host::Branch& branch, const LockTerms& terms, const Plan::Locked& place,
            Callback<Group*> done);
  void lock_dialog(host::Branch& branch, const LockTerms& terms, DialogId id,
                   Callback<Group*> done);

  Result<Plan::Locked> place_of(Draft& draft, DialogId id);

  /// Replies with what `step(group)` returns, once the group has been had.
  template <class Reply, class Step>
  static Callback<Group*> then(Callback<Reply> done, Step step);

  Shelf& shelf_;
  Groups& groups_;
  Drafts& drafts_;
  Receivers& receivers_;
  host::Host& host_;
};

}  // namespace assent::conversation
