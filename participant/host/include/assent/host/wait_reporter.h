#pragma once

#include <vector>

#include <assent/host/host.h>
#include <assent/host/neighbours.h>
#include <assent/rpc/link.h>

namespace assent::host {

/// Tells the coordinator of a host's longer lock waits, over and over while there are any, and
/// carries out its rulings. It exists while the host is attached.
///
/// Each report is made after the last was answered, which is how the coordinator tells a cycle from
/// waits that never overlapped.
class WaitReporter {
 public:
  WaitReporter(io::Loop& loop, rpc::Link& link, Host& host, Neighbours* neighbours);

  /// For when a wait begins.
  void wake();

 private:
  void watch();
  void report();
  void obey(rpc::Rulings answer);

  rpc::Link& link_;
  Host& host_;
  Neighbours* neighbours_;
  /// Waits up to this one will have lasted a whole interval by the next report.
  Ticket ripening_{};
  bool is_watching_ = false;
  bool is_urgent_ = false;
  std::ptrdiff_t reported_blockers_ = 0;
  io::Timer next_report_;
  io::Lifetime lifetime_;
};

}  // namespace assent::host
