#pragma once

#include <deque>

#include <assent/io/loop.h>
#include <assent/rpc/messages.h>
#include <assent/trace.h>

namespace assent::commit {

/// Counts how this run's transactions end, and logs them.
class Tally {
 public:
  explicit Tally(const io::Loop& loop) : loop_{loop} {}

  /// Every end is logged at the level debug.
  void on_outcome(const TxId& tx, const rpc::Verdict& verdict, const std::optional<Trace>& trace);

  /// Its owner has been told that it committed.
  void on_answer(Instant requested) { commit_time_.add(loop_.now() - requested); }

  void add_to(Status& status) const;

 private:
  struct Victim {
    TxId tx;
    Instant time;
    std::string cycle;
  };

  const io::Loop& loop_;
  Totals totals_;
  Histogram commit_time_;
  /// The latest first.
  std::deque<Victim> victims_;
};

}  // namespace assent::commit
