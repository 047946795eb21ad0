#pragma once

#include <deque>
#include <optional>
#include <vector>

#include <assent/io/timer.h>
#include <assent/rpc/messages.h>

namespace assent::commit {

/// Commands for one participant, which it fetches in batches by long poll.
class Mailbox {
 public:
  using Reply = Callback<std::vector<rpc::Command>>;

  explicit Mailbox(io::Loop& loop);

  std::size_t size() const { return commands_.size(); }
  void add(const rpc::Command& command);
  void poll(std::optional<rpc::milliseconds> wait, Reply reply);

  /// Drops the commands, and fails the waiting polls.
  void clear(const Failure& why);

 private:
  struct Poll {
    Reply reply;
    std::optional<Instant> until;
  };

  void deliver();

  io::Loop& loop_;
  std::deque<rpc::Command> commands_;
  std::deque<Poll> polls_;
  io::Timer delivery_;
};

}  // namespace assent::commit
