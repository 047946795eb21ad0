#pragma once

#include <string>

#include <assent/host/phase_two_gap.h>
#include <assent/store/table.h>

namespace assent::store {

/// One store: its operations, under strict two-phase locking.
class Engine {
 public:
  /// Prepared work has its locks back by the time that this returns.
  Engine(io::Loop& loop, wal::Log& log, const std::string& name, const Table::Settings& settings);

  host::Host& host() { return host_; }
  host::PhaseTwoGap& gap() { return gap_; }

  void run(host::Branch& branch, rpc::Get get, Callback<rpc::Value> done);
  void run(host::Branch& branch, rpc::Put put, Callback<rpc::Value> done);
  void run(host::Branch& branch, rpc::Remove remove, Callback<rpc::Value> done);
  void run(host::Branch& branch, rpc::Add add, Callback<rpc::Value> done);
  void run(host::Branch& branch, rpc::Scan scan, Callback<rpc::Page> done);
  void run(host::Branch& branch, rpc::TakeLock call, Callback<rpc::Grant> done);

 private:
  template <class Reply, class Step>
  void under_lock(host::Branch& branch, Lock lock, const LockTerms& terms, Callback<Reply> done,
                  Step step, std::size_t payload_bytes = 0);

  void keep_row_locked(host::Branch& branch, std::string_view key);
  Result<rpc::Value> write(host::Branch& branch, std::string_view key,
                           std::optional<std::string> value);
  rpc::Page read_page(host::Branch& branch, const rpc::Scan& scan, std::string_view stop);

  Table table_;
  host::Host host_;
  host::PhaseTwoGap gap_;
  /// The size of the requests that are waiting for locks.
  std::size_t waiting_bytes_ = 0;
};

}  // namespace assent::store
