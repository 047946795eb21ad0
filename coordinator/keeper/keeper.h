#pragma once

#include <optional>
#include <string>
#include <vector>

#include <assent/commit/desk.h>

#include "remote.h"
#include "sweeper.h"
#include "wait_watcher.h"

namespace assent::keeper {

/// The server's presence in one database: it vouches for the database to deputies, and finishes
/// what they leave. It does nothing there until it has found it to be the same database as before.
class Keeper final : private commit::Keeper {
 public:
  enum class IfChanged : std::uint8_t { refuse, accept };

  Keeper(io::Loop& loop, commit::Coordinator& coordinator, const sql::Source& source,
         IfChanged if_changed, WaitWatcher::Neighbours neighbours);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() = default;

  void check(rpc::CheckDatabase call, Callback<rpc::Approval> done);
  std::int64_t identity() const { return desk_.identity(); }
  WaitWatcher& waits() { return waits_; }

 private:
  struct Acquaintance {
    sql::Whereabouts whereabouts;
    sql::Inspector::Identity identity;
  };
  struct Check {
    rpc::CheckDatabase call;
    Callback<rpc::Approval> done;
  };

  void execute(const rpc::Command& command) override;
  bool is_connected() const override { return database_.has_value(); }
  void next();
  template <class Work, class Done>
  void visit(Work work, Done done);
  void connect();
  Result<Acquaintance> recognise(const Acquaintance& met);
  void on_connected(const Result<Acquaintance>& met, std::vector<Check> checks);
  Result<rpc::Approval> answer(const rpc::CheckDatabase& call) const;
  void answer_checks();
  void do_duties();
  void sweep();
  void on_marks(std::vector<sql::BranchName> marks);
  void complain(const std::string& message);

  io::Loop& loop_;
  IfChanged if_changed_;
  Sweeper sweeper_;
  /// Set while the connection is up, and to the right database.
  std::optional<Acquaintance> database_;
  std::optional<std::int32_t> gate_;
  /// The last that was logged.
  std::string instance_;
  std::vector<Check> checks_;
  std::vector<sql::BranchName> erasable_;
  /// One thing is done at a time.
  bool is_busy_ = false;
  Instant connect_at_;
  Instant checks_at_;
  Instant duties_at_;
  Instant sweep_at_;
  Instant leftovers_at_;
  std::string last_complaint_;
  Instant complained_;
  io::Timer next_;
  io::Lifetime lifetime_;
  commit::Desk desk_;
  WaitWatcher waits_;
  Remote remote_;
};

}  // namespace assent::keeper
