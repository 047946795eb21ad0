#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <assent/rpc/messages.h>
#include <assent/trace.h>
#include <assent/wal/log.h>

namespace assent::commit {

/// The transactions that someone has split by finishing a branch by hand. They are kept in the log
/// until an operator says to forget them.
class Heuristics {
 public:
  struct Damage {
    /// What the coordinator decided, and the resources that went the other way.
    Outcome decided = Outcome::unknown;
    std::vector<std::string> resources;
    std::optional<std::string> trace;
    /// In this run.
    Instant noticed;
    BOOST_DESCRIBE_CLASS(Damage, (), (decided, resources, trace), (), ())
  };

  Heuristics(io::Loop& loop, wal::Log& log);

  /// These are durable with the log's next batch.
  void note(const TxId& tx, Outcome decided, const std::string& resource,
            const std::optional<Trace>& trace);
  bool forget(const TxId& tx);

  bool lists(const TxId& tx, const std::string& resource) const;
  std::optional<rpc::Verdict> verdict_of(const TxId& tx) const;
  const std::map<TxId, Damage>& all() const { return all_; }

 private:
  io::Loop& loop_;
  wal::Log& log_;
  std::map<TxId, Damage> all_;
};

}  // namespace assent::commit
