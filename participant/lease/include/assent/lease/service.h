#pragma once

#include <list>
#include <map>

#include <assent/lease/ties.h>
#include <assent/rpc/server.h>

namespace assent::lease {

/// A coordinator's lease locks, on its log. No answer leaves before what it says is durable.
class Service {
 public:
  Service(io::Loop& loop, wal::Log& log, rpc::Server& server, std::size_t max_open);

  host::Host& host() { return host_; }

 private:
  using Done = Callback<rpc::LeaseReply>;

  template <class Call>
  void serve(rpc::Server& server);
  void handle(SessionId from, host::Branch* branch, rpc::LockLease call, Done done);
  void handle(SessionId from, host::Branch* branch, const rpc::RenewLease& call, Done done);
  void handle(SessionId from, host::Branch* branch, const rpc::UnlockLease& call, Done done);
  void handle(SessionId from, host::Branch* branch, const rpc::RequireLease& call, Done done);
  void break_open(const rpc::BreakLease& call, Callback<> done);
  void tie(host::Branch& branch, Tenure tenure, Ties::Effect effect, Done done);
  void answer(host::Branch* branch, const Result<Table::Grant>& grant, Instant asked, Done done);

  io::Loop& loop_;
  wal::Log& log_;
  Table table_;
  Ties ties_;
  host::Host host_;
  /// Those that are not a transaction's. They leave the line with their connection.
  std::map<SessionId, std::list<Table::Waiter>> waiters_;
};

}  // namespace assent::lease
