#pragma once

#include <memory>
#include <string>
#include <vector>

#include <assent/host/host.h>
#include <assent/host/lane.h>
#include <assent/resource.h>

namespace assent::host {

/// What a resource says of itself as it starts.
struct Introduction {
  /// Calls the resource, so this is not for a loop's thread.
  static Introduction of(Resource& resource);

  std::vector<std::pair<TxId, std::vector<Lock>>> in_doubt;
  std::vector<Isolation> levels;
  std::vector<Forced> forced;
};

/// Runs a user's resource, whose methods may block or throw, on threads of its own.
class ResourceBackend final : public Backend {
 public:
  ResourceBackend(io::Loop& loop, std::string name, std::shared_ptr<Resource> resource,
                  Introduction introduction, const HostOptions& options);

  /// Runs `work` on the resource's thread, in order with the methods for `tx`, and then `done` on
  /// the loop with whatever it threw.
  void run(const TxId& tx, Task work, std::move_only_function<void(std::exception_ptr)> done);

  Traits traits() const override { return traits_; }
  void recover(Host& host) override;
  void prepare(Branch& branch) override;
  void commit(Branch& branch) override;
  void abort(Branch& branch) override;
  void remember_forced(const Forced& forced, Callback<> done) override;
  void forget_forced(const TxId& tx, Callback<> done) override;
  std::vector<std::unique_ptr<io::Worker>> shut_down() override;

 private:
  Lane& lane_for(const TxId& tx) { return *lanes_[hash_value(tx) % lanes_.size()]; }
  void change_forced(const TxId& tx, Task change, Callback<> done);
  void finish(Branch& branch);
  void finish_later(Branch& branch, const std::exception_ptr& thrown);

  io::Loop& loop_;
  std::string name_;
  std::shared_ptr<Resource> resource_;
  Introduction introduction_;
  Traits traits_;
  Host* host_ = nullptr;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace assent::host
