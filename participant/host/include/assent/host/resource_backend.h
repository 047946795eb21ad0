#pragma once

#include <memory>
#include <string>
#include <vector>

#include <assent/host/host.h>
#include <assent/resource.h>

namespace assent::host {

/// Runs a user's resource, whose methods may block or throw, on threads of its own.
class ResourceBackend final : public Backend {
 public:
  /// `in_doubt` is what the resource's `recover` returned.
  ResourceBackend(io::Loop& loop, std::string name, std::shared_ptr<Resource> resource,
                  std::vector<TxId> in_doubt, const HostOptions& options);

  /// Runs `task` on the resource's thread for `tx`, in order with its methods, and then `done` on
  /// the loop with whatever it threw.
  template <class Work, class Done>
  void run(const TxId& tx, Work work, Done done) {
    if (workers_.empty()) return;
    io::Worker& worker = *workers_[hash_value(tx) % workers_.size()];
    worker.run([this, work = std::move(work), done = lifetime_.guard(std::move(done))]() mutable {
      std::exception_ptr thrown;
      try {
        work();
      } catch (...) {
        thrown = std::current_exception();
      }
      loop_.post([done = std::move(done), thrown = std::move(thrown)]() mutable { done(thrown); });
    });
  }

  /// Starts no more calls. Destroying the threads, which waits for them, is left to the caller.
  std::vector<std::unique_ptr<io::Worker>> take_workers() { return std::exchange(workers_, {}); }

  Traits traits() const override { return {.hides_gap = hides_gap_}; }
  void recover(Host& host) override;
  void prepare(Branch& branch, Callback<Vote> done) override;
  void commit(Branch& branch, Task done) override;
  void abort(Branch& branch, Task done) override;

 private:
  using Method = void (Resource::*)(TxId);

  void insist(Branch& branch, Method method, Duration delay, Task done);

  io::Loop& loop_;
  std::string name_;
  std::shared_ptr<Resource> resource_;
  std::vector<TxId> in_doubt_;
  bool hides_gap_;
  io::Lifetime lifetime_;
  std::vector<std::unique_ptr<io::Worker>> workers_;
};

}  // namespace assent::host
