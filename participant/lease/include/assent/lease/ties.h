#pragma once

#include <list>
#include <map>
#include <optional>
#include <utility>

#include <assent/host/host.h>
#include <assent/lease/table.h>

namespace assent::lease {

/// What transactions have to do with leases, and its part in the commit protocol.
///
/// A branch votes yes only if all its leases are still held, and pins them until every other
/// resource has applied the commit. So whoever has a key next sees all that was done under it.
class Ties final : public host::Backend {
 public:
  /// What a commit does, beyond requiring the lease.
  enum class Effect : std::uint8_t { none, lock, unlock };

  Ties(wal::Log& log, Table& table) : log_{log}, table_{table} {}

  /// The tenure must be going on, and have its token.
  void tie(host::Branch& branch, const Tenure& tenure, Effect effect);

  /// Its requests that are in line, which end with it.
  static std::list<Table::Waiter>& waiters_of(host::Branch& branch);

  Traits traits() const override;
  void recover(host::Host& host) override;
  void prepare(host::Branch& branch) override;
  void commit(host::Branch& branch) override;
  void abort(host::Branch& branch) override;

 private:
  struct Draft;

  static Draft& draft_of(host::Branch& branch);
  void let_go(Draft& draft);

  wal::Log& log_;
  Table& table_;
  host::Host* host_ = nullptr;
};

}  // namespace assent::lease
