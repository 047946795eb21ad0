#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include <assent/commit/desk.h>
#include <assent/sql/driver.h>

namespace assent::keeper {

/// Decides what must be done in one database, from the coordinator's commands and from what is
/// found there. It does no I/O.
///
/// Looking once is not enough: a prepare can land after any look, and a rollback can come undone in
/// a crash. And what it finds may be in good hands, so it gives a deputy time before it steps in.
class Sweeper {
 public:
  struct Duty {
    sql::BranchName branch;
    /// Committed or aborted; or with no receipt, unknown, which is what is to be found out.
    Outcome wanted = Outcome::unknown;
  };

  void on_command(const rpc::Command& command);

  /// `tended` are the transactions that living deputies have branches of.
  void on_prepared(commit::Desk& desk, const std::vector<sql::BranchName>& found,
                   const std::set<TxId>& tended, Instant now);

  /// Returns those that may be erased, once the log is durable.
  std::vector<sql::BranchName> on_marks(commit::Desk& desk,
                                        std::vector<sql::BranchName> marks) const;

  bool has_duties() const { return !duties_.empty(); }
  /// The next few.
  std::vector<Duty> duties();
  /// For when those after it were not tried.
  void resume_after(const sql::BranchName& branch) { last_given_ = branch; }
  void on_done(commit::Desk& desk, const sql::BranchName& branch, Outcome outcome);

 private:
  struct Sighting {
    Instant first;
    Instant last;
    Outcome outcome = Outcome::pending;
    std::optional<Instant> decided;
  };

  std::map<sql::BranchName, Outcome> duties_;
  sql::BranchName last_given_;
  std::map<sql::BranchName, Sighting> sightings_;
};

}  // namespace assent::keeper
