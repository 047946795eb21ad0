#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <assent/commit/desk.h>

#include "remote.h"

namespace assent::keeper {

/// Brings one database's lock waits into the coordinator's graph. The database knows connections,
/// and deputies say which transactions those work for. It is asked only while some statement is
/// slow, or some transaction waits elsewhere.
///
/// Coordinators that share the database leave notices there, which say the same of their own
/// connections and pass on their bulletins.
///
/// What deputies have said may be out of date. But a connection changes hands only after its
/// transaction has ended, and a transaction that has ended is in no cycle.
class WaitWatcher {
 public:
  /// A deputy that has said nothing for this long is taken to be gone or frozen.
  static constexpr std::chrono::seconds longest_silence{2};

  using Connections = std::map<std::int64_t, rpc::Activity>;
  /// All that are known in this database, under any of its names.
  using Neighbours = std::function<Connections()>;

  WaitWatcher(io::Loop& loop, commit::Desk& desk, const sql::Source& source, Neighbours neighbours);

  /// Returns the rulings on that deputy's statements.
  rpc::Rulings on_report(SessionId deputy, std::vector<rpc::Activity> branches);

  /// The transactions that living deputies have branches of.
  std::set<TxId> tended();
  Connections connections();

 private:
  struct Report {
    std::vector<rpc::Activity> branches;
    Instant received;
  };

  /// Other coordinators' notices, and then the waits.
  struct Sight {
    std::vector<std::string> notices;
    std::optional<std::vector<sql::Inspector::Wait>> waits;
    Duration interval;
  };

  bool has_cause_to_look(const Connections& own);
  void look();
  void on_sight(const Connections& own, Connections all, const Sight& sight);
  void on_failure(const Failure& why);
  void judge(const Connections& own, const Connections& all,
             const std::vector<sql::Inspector::Wait>& waits);

  io::Loop& loop_;
  commit::Desk& desk_;
  Neighbours neighbours_;
  std::map<SessionId, Report> reports_;
  std::map<Ticket, Failure> refusals_;
  bool is_watching_ = false;
  std::string last_complaint_;
  io::Timer next_look_;
  Remote remote_;
};

}  // namespace assent::keeper
