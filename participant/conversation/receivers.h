#pragma once

#include <map>
#include <optional>
#include <string>

#include <boost/intrusive/list.hpp>

#include "drafts.h"

namespace assent::conversation {

/// Gives groups and their messages to transactions, and keeps those that wait for some.
class Receivers {
 public:
  Receivers(io::Loop& loop, Shelf& shelf, Groups& groups, Drafts& drafts, host::Host& host);

  /// If `call.max_messages` is zero, it takes a group that the branch does not have, and no
  /// message.
  void receive(host::Branch& branch, Queue& queue, rpc::Receive call, Callback<rpc::Delivery> done);

  /// As the branch sees it.
  std::optional<std::string> state_of(Draft& draft, Group& group);

 private:
  struct Request {
    host::Branch& branch;
    Queue& queue;
    rpc::Receive call;
    /// The name of the group that it is waiting for, or only the start of one.
    std::string awaited;
  };

  struct Waiter : Request, boost::intrusive::list_base_hook<> {
    Waiter(Receivers& receivers, Request request, Callback<rpc::Delivery> done);

    Callback<rpc::Delivery> done;
    Instant asked;
    std::uint64_t turn;
    io::Timer next_try;
  };
  using Waiters = std::multimap<host::Branch*, Waiter>;

  /// A delivery with no group is none.
  Result<rpc::Delivery> attempt(Request& request);
  Result<rpc::Delivery> from_any(Request& request);
  Result<rpc::Delivery> from_dialog(Request& request);
  rpc::Delivery from_group(const Request& request, Group& group);
  void read(const Request& request, DialogId id, rpc::Delivery& delivery, std::size_t most,
            std::size_t& bytes);

  void wait(Waiter& waiter);
  void try_again(Waiter& waiter);
  void leave_line(Waiter& waiter);
  void finish(Waiter& waiter, Result<rpc::Delivery> result);
  void on_change(Group& group);
  void wake_first(Queue& queue);
  bool stop(host::Branch& branch);

  io::Loop& loop_;
  Shelf& shelf_;
  Groups& groups_;
  Drafts& drafts_;
  host::Host& host_;
  Waiters waiters_;
  /// By what they await. One that has been woken is in none.
  std::map<std::string, boost::intrusive::list<Waiter>, std::less<>> lines_;
};

}  // namespace assent::conversation
