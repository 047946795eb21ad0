#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <assent/io/loop.h>
#include <assent/resource.h>

namespace assent::host {

/// One thread of a user's resource. Calls go to it in batches and their results come back in
/// batches, in order.
class Lane {
 public:
  struct Call {
    enum class Method : std::uint8_t { prepare, commit, abort, work };

    Method method = Method::work;
    TxId tx;
    /// Must live until the call's result is back.
    Task* work = nullptr;
  };

  struct Return {
    Vote vote = Vote::no;
    std::exception_ptr thrown;
  };
  using Done = std::move_only_function<void(const Return&)>;

  Lane(io::Loop& loop, const std::string& name, Resource& resource);

  /// Calls `done` on the loop.
  void call(const Call& call, Done done);

  /// Starts no more calls. Destroying the thread, which waits for it, is left to the caller.
  std::unique_ptr<io::Worker> take_worker();

 private:
  void hand_over();
  void run(const std::vector<Call>& calls);
  Return invoke(const Call& call);

  io::Loop& loop_;
  Resource& resource_;
  std::vector<Call> outgoing_;
  std::deque<Done> waiting_;
  io::Timer hand_over_;
  io::Lifetime lifetime_;
  std::unique_ptr<io::Worker> worker_;
};

}  // namespace assent::host
