#pragma once

#include <string>
#include <vector>

#include <assent/rpc/link.h>

namespace assent::sql {

/// Tells the server which of a database's connections work for which transactions, so that it can
/// make sense of the database's lock waits. Branches that end quickly are never mentioned.
class ActivityReporter {
 public:
  class Subject {
   public:
    /// The branches that had their connections by `before`, and the statements sent by then.
    /// Nothing if there are no branches at all.
    virtual std::optional<std::vector<rpc::Activity>> activity(Instant before) = 0;

    /// To be ignored if the statement has ended.
    virtual void refuse(Ticket statement, const Failure& why) = 0;

   protected:
    ~Subject() = default;
  };

  ActivityReporter(io::Loop& loop, rpc::Link& link, std::string name, Subject& subject);

  /// For when a branch gets a connection.
  void wake();

 private:
  void look();

  io::Loop& loop_;
  rpc::Link& link_;
  rpc::ReportActivity last_;
  Subject& subject_;
  Instant last_sent_;
  bool is_awake_ = false;
  io::Timer next_look_;
  io::Lifetime lifetime_;
};

}  // namespace assent::sql
